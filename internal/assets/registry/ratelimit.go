package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/upikit/upikit/internal/assets/ratelimit"
)

const (
	// MaxRetryWait is the longest time that one request waits for a rate limit to end, over all its attempts.
	// It is short because a node may be waiting for the image cache, and another mirror may have the image.
	MaxRetryWait = 15 * time.Second
	maxAttempts  = 3
)

// Do sends a request to exactly the repository that it names, and logs in if the registry requires that.
// Any status other than 200 or 206 is an error. The error contains no secrets.
// If the registry asks for a short wait, Do waits and tries again. Any other rate limit is returned as a *ratelimit.Error.
func (c *Client) Do(ctx context.Context, r Request) (*http.Response, error) {
	waitLeft := MaxRetryWait
	for attempt := 1; ; attempt++ {
		response, err := c.doOnce(ctx, r)
		limit, limited := errors.AsType[*ratelimit.Error](err)
		if !limited || limit.RetryAt.IsZero() || attempt == maxAttempts || !limit.CanWait(ctx, waitLeft) {
			return response, err
		}
		if err := c.sleep(ctx, limit.Delay); err != nil {
			return nil, fmt.Errorf("%w: %w", limit, err)
		}
		waitLeft -= limit.Delay
	}
}

// rateLimitTransport turns a rate limit response into an error. It runs below the registry library,
// because the library's errors for the login requests do not include the response headers.
type rateLimitTransport struct{ next http.RoundTripper }

func (t rateLimitTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if limit := ratelimit.FromResponse(response); limit != nil {
		response.Body.Close()
		return nil, limit
	}
	return response, nil
}
