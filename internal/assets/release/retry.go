package release

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/assets/ratelimit"
	"github.com/upikit/upikit/internal/assets/webclient"
	"github.com/upikit/upikit/report"
)

const (
	// maxAttempts is how many requests in a row may fail without delivering any data.
	maxAttempts = 5
	// maxRetryWait is the longest Retry-After that upikit waits for. A longer one is reported at once.
	maxRetryWait = time.Minute
)

// advice contains the parts of a remedy that depend on what is being downloaded.
type advice struct {
	// urlSetting is the key in lab.yaml that the URL comes from. It is empty if the user did not choose the URL.
	urlSetting string
	// alternative is a sentence that says how to avoid the request. It is empty if there is no way.
	alternative string
	// wrongURL is the remedy for a URL that has no such file. It is empty for the files of a release.
	wrongURL string
}

// siteAdvice returns the advice for a request to the release site.
func (s *Store) siteAdvice(alternative string) advice {
	if s.BaseURL == "" {
		return advice{alternative: alternative}
	}
	return advice{urlSetting: "releaseURL", alternative: alternative}
}

// withAlternative appends the alternative, if there is one, to a remedy.
func (a advice) withAlternative(remedy string) string {
	return strings.TrimSpace(remedy + " " + a.alternative)
}

// accessDenied returns the remedy for a 401 or 403. It mentions credentials only if the user chose the URL.
func (a advice) accessDenied(u *url.URL) string {
	switch {
	case u.User != nil:
		return "Check the user name and password in the URL in lab.yaml."
	case a.urlSetting != "":
		return "Check `" + a.urlSetting + "` in lab.yaml. If the server requires a login, use the form https://USER:PASSWORD@host/path."
	}
	return a.withAlternative("Check whether a proxy or firewall blocks " + u.Hostname() + ", or try again later.")
}

// waitToRetry waits until the next attempt is due. It returns an error if there must be no more attempts.
func (c *client) waitToRetry(ctx context.Context, u *url.URL, failures int, cause error) error {
	if ctx.Err() == nil {
		if err := c.finalError(ctx, u, failures, cause); err != nil {
			return err
		}
	}
	delay := c.backoff << (failures - 1)
	if limit, limited := errors.AsType[*ratelimit.Error](cause); limited {
		delay = max(delay, limit.Delay)
	}
	if err := c.sleep(ctx, delay); err != nil {
		return fmt.Errorf("download %s: %w", displayURL(u), err)
	}
	return nil
}

// finalError returns the error to report for a failed request, or nil if the request should be tried again.
func (c *client) finalError(ctx context.Context, u *url.URL, failures int, cause error) error {
	err := report.Errorf(report.KindHost, "download %s: %w", displayURL(u), cause)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](cause); ok {
		return err.WithRemedy("Check this host's clock. If a proxy or mirror uses its own CA, add the CA to the host's trust store, or set SSL_CERT_FILE to its file.")
	}
	if limit, limited := errors.AsType[*ratelimit.Error](cause); limited {
		if failures < maxAttempts && limit.CanWait(ctx, maxRetryWait) {
			return nil
		}
		return err.WithRemedy("%s", c.advice.withAlternative(limit.Remedy(maxRetryWait)))
	}
	status, hasStatus := errors.AsType[statusError](cause)
	switch {
	case status == http.StatusNotFound, status == http.StatusGone:
		err.Kind = report.KindConfig
		return err.WithRemedy("%s", cmp.Or(c.advice.wrongURL, "Check the release name. If lab.yaml sets `releaseURL` or `image`, check those too."))
	case status == http.StatusProxyAuthRequired:
		return err.WithRemedy("Check the proxy's user name and password in HTTPS_PROXY and HTTP_PROXY.")
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return err.WithRemedy("%s", c.advice.accessDenied(u))
	case hasStatus && !status.temporary(), errors.Is(cause, webclient.ErrRedirects):
		return err.WithRemedy("%s", cmp.Or(c.advice.wrongURL, "Check `releaseURL` and `image` in lab.yaml."))
	case failures >= maxAttempts:
		return report.Errorf(report.KindHost, "download %s: gave up after %d attempts: %w", displayURL(u), failures, cause).
			WithRemedy("Check the network, then run the command again to resume the download. " +
				"If this host uses a proxy, set HTTPS_PROXY and run sudo with -E, which keeps that variable.")
	}
	return nil
}

// responseError returns the error for a response with an unexpected status.
func responseError(response *http.Response) error {
	if limit := ratelimit.FromResponse(response); limit != nil {
		return limit
	}
	return statusError(response.StatusCode)
}

type statusError int

func (s statusError) Error() string {
	return fmt.Sprintf("the server returned %d %s", int(s), http.StatusText(int(s)))
}

func (s statusError) temporary() bool {
	return s >= http.StatusInternalServerError || s == http.StatusRequestTimeout
}
