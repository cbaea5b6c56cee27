package release

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/upikit/upikit/report"
)

const (
	maxAttempts = 5 // in a row, with no byte gained
	maxText     = 4 << 20
)

var errRedirects = errors.New("too many redirects")

// client is HTTP with patience: it notices a stall, and knows what is worth another try.
type client struct {
	http.Client
	stall, backoff time.Duration
}

func (s *Store) newClient() *client {
	proxy := httpproxy.FromEnvironment().ProxyFunc()
	return &client{
		Client: http.Client{CheckRedirect: checkRedirect, Transport: &http.Transport{
			Proxy: func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
			// Checksums and ranges are of the file's own bytes.
			DisableCompression: true,
		}},
		stall:   cmp.Or(s.stall, 30*time.Second),
		backoff: cmp.Or(s.backoff, 500*time.Millisecond),
	}
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	next.Header.Del("Referer") // it would hand a signed query to the next host
	if len(via) >= 10 {
		return errRedirects
	}
	return nil
}

// get returns a response of any status. Its body fails if the server falls silent.
func (c *client) get(ctx context.Context, u *url.URL, header http.Header) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	bare := *u
	bare.User = nil
	request := (&http.Request{Method: http.MethodGet, URL: &bare, Header: header}).WithContext(ctx)
	header.Set("User-Agent", "upikit")
	if u.User != nil {
		// As a header, the login follows a redirect to the same host and to no other.
		password, _ := u.User.Password()
		request.SetBasicAuth(u.User.Username(), password)
	}
	watchdog := time.AfterFunc(c.stall, func() { cancel(fmt.Errorf("stalled: no data for %s", c.stall)) })
	response, err := c.Do(request)
	watchdog.Stop()
	if err != nil {
		cancel(nil)
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		return nil, err
	}
	response.Body = &watchedBody{body: response.Body, watchdog: watchdog, limit: c.stall, cancel: cancel}
	return response, nil
}

// text fetches a small file whole.
func (c *client) text(ctx context.Context, u *url.URL) (string, error) {
	for failures := 1; ; failures++ {
		text, err := c.textOnce(ctx, u)
		if err == nil {
			return text, nil
		}
		if err := c.pause(ctx, u, failures, err); err != nil {
			return "", err
		}
	}
}

func (c *client) textOnce(ctx context.Context, u *url.URL) (string, error) {
	response, err := c.get(ctx, u, http.Header{})
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", statusError(response.StatusCode)
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxText))
	return string(text), err
}

// pause waits before another try, or returns the error to give up with.
func (c *client) pause(ctx context.Context, u *url.URL, failures int, cause error) error {
	if ctx.Err() == nil {
		if err := giveUp(u, failures, cause); err != nil {
			return err
		}
	}
	select {
	case <-ctx.Done():
		return fmt.Errorf("download %s: %w", shown(u), ctx.Err())
	case <-time.After(c.backoff << (failures - 1)):
		return nil
	}
}

func giveUp(u *url.URL, failures int, cause error) error {
	err := report.Errorf(report.KindHost, "download %s: %w", shown(u), cause)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](cause); ok {
		return err.WithRemedy("Check this host's clock. If a proxy or mirror has its own CA, trust it or name it in SSL_CERT_FILE.")
	}
	status, refused := errors.AsType[statusError](cause)
	switch {
	case status == http.StatusNotFound, status == http.StatusGone:
		err.Kind = report.KindConfig
		return err.WithRemedy("Check the release's name, and releaseURL and image in lab.yaml.")
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusProxyAuthRequired:
		return err.WithRemedy("Check the user and password in the URL, or in HTTPS_PROXY and HTTP_PROXY.")
	case refused && !status.passing(), errors.Is(cause, errRedirects):
		return err.WithRemedy("Check releaseURL and image in lab.yaml.")
	case failures >= maxAttempts:
		return report.Errorf(report.KindHost, "download %s: gave up after %d tries: %w", shown(u), failures, cause).
			WithRemedy("Check the network and run the command again; downloads resume. Behind a proxy, set HTTPS_PROXY, which sudo drops without -E.")
	}
	return nil
}

type statusError int

func (s statusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(s), http.StatusText(int(s)))
}

func (s statusError) passing() bool {
	return s >= http.StatusInternalServerError || s == http.StatusRequestTimeout || s == http.StatusTooManyRequests
}

// watchedBody times only its own reads, so that a slow disk is not taken for a stall.
type watchedBody struct {
	body     io.ReadCloser
	watchdog *time.Timer
	limit    time.Duration
	cancel   context.CancelCauseFunc
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.watchdog.Reset(b.limit)
	defer b.watchdog.Stop()
	return b.body.Read(p)
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}
