package kube

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"syscall"
	"unicode"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// explained is a failed request in words that stay the same from one attempt to the
// next. Go's own text holds ports and times, so each would look like news.
type explained struct {
	text  string
	cause error
}

func (e explained) Error() string { return e.text }
func (e explained) Unwrap() error { return e.cause }

func (c *Client) explain(err error) error {
	server := c.config.Host
	if address, err := url.Parse(server); err == nil && address.Host != "" {
		server = address.Host
	}
	return explained{fmt.Sprintf("the API at %s %s", server, symptom(err)), err}
}

func symptom(err error) string {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		if apierrors.IsUnauthorized(err) {
			return "does not accept the kubeconfig's credentials (401)"
		}
		return fmt.Sprintf("answers %d: %s", status.ErrStatus.Code, oneLine(status.ErrStatus.Message))
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "has a certificate that has expired or is not valid yet"
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "has a certificate that the kubeconfig does not trust: " + oneLine(untrusted.Err.Error())
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return "cannot be found: this host does not resolve " + lookup.Name
	}
	operation, _ := errors.AsType[*net.OpError](err)
	network, _ := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return "refuses connections"
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return "cannot be reached from this host"
	case errors.Is(err, context.DeadlineExceeded), network != nil && network.Timeout():
		return "does not answer in time"
	case operation != nil && operation.Op == "remote error":
		return "refuses the handshake: " + operation.Err.Error()
	case operation != nil, isHangUp(err):
		return "closes connections without an answer"
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	return "does not answer: " + oneLine(err.Error())
}

// isHangUp goes by the text because net/http exports none of these errors.
func isHangUp(err error) bool {
	text := err.Error()
	return strings.HasSuffix(text, "EOF") || strings.Contains(text, "http2: ")
}

// oneLine makes the cluster's text, which can run to pages, safe for a line of a terminal.
func oneLine(text string) string {
	const limit = 300
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > limit {
		return string(line[:limit]) + "..."
	}
	return string(line)
}
