package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/upikit/upikit/internal/assets/ratelimit"
	"github.com/upikit/upikit/internal/assets/webclient"
)

const maxTextSize = 4 << 20

// client is an HTTP client that detects stalled transfers and retries temporary failures.
type client struct {
	http.Client
	stallTimeout, backoff time.Duration
	sleep                 func(context.Context, time.Duration) error
	advice                advice
}

func (s *Store) newClient(advice advice) *client {
	sleep := s.sleep
	if sleep == nil {
		sleep = ratelimit.Sleep
	}
	return &client{
		Client:       webclient.New(),
		stallTimeout: cmp.Or(s.stallTimeout, 30*time.Second),
		backoff:      cmp.Or(s.backoff, 500*time.Millisecond),
		sleep:        sleep,
		advice:       advice,
	}
}

// get sends a GET request and returns the response, whatever its status. Reading the body fails if the server stops
// sending data.
func (c *client) get(ctx context.Context, u *url.URL, header http.Header) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	withoutLogin := *u
	withoutLogin.User = nil
	request := (&http.Request{Method: http.MethodGet, URL: &withoutLogin, Header: header}).WithContext(ctx)
	header.Set("User-Agent", "upikit")
	if u.User != nil {
		// When the login is in a header, net/http sends it after a redirect only to the same host.
		password, _ := u.User.Password()
		request.SetBasicAuth(u.User.Username(), password)
	}
	watchdog := time.AfterFunc(c.stallTimeout, func() { cancel(fmt.Errorf("stalled: no data received for %s", c.stallTimeout)) })
	response, err := c.Do(request)
	watchdog.Stop()
	if err != nil {
		cancel(nil)
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		return nil, err
	}
	response.Body = &watchedBody{body: response.Body, watchdog: watchdog, limit: c.stallTimeout, cancel: cancel}
	return response, nil
}

// text downloads a small file into memory, with retries.
func (c *client) text(ctx context.Context, u *url.URL) (string, error) {
	for failures := 1; ; failures++ {
		text, err := c.textOnce(ctx, u)
		if err == nil {
			return text, nil
		}
		if err := c.waitToRetry(ctx, u, failures, err); err != nil {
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
		return "", responseError(response)
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxTextSize))
	return string(text), err
}

// watchedBody is a response body that fails when a read takes too long. It times only its own reads, so that a slow disk
// is not mistaken for a stalled download.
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
