// Package ratelimit recognises the HTTP responses with which a server asks a client to try again later.
package ratelimit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"
)

// Error is a response that asks the client to try again later.
type Error struct {
	Status int
	// RetryAt is when the client may try again, by this host's clock. It is zero if the server did not say.
	RetryAt time.Time
	// Delay is the time from the response until RetryAt.
	Delay time.Duration
}

// FromResponse returns an Error if the response asks the client to try again later, and nil otherwise. That is any 429,
// a 403 whose headers or body mention a rate limit, and a 503 with Retry-After. The caller can still read the whole
// body afterwards.
func FromResponse(response *http.Response) *Error {
	delay, hasDelay := retryAfter(response.Header)
	quotaUsed := response.Header.Get("X-RateLimit-Remaining") == "0"
	switch status := response.StatusCode; {
	case status == http.StatusTooManyRequests:
	case status == http.StatusForbidden && (hasDelay || quotaUsed || bodyMentionsRateLimit(response)):
	case status == http.StatusServiceUnavailable && hasDelay:
	default:
		return nil
	}
	if quotaUsed && !hasDelay {
		delay, hasDelay = quotaReset(response.Header)
	}
	limit := &Error{Status: response.StatusCode}
	if hasDelay {
		limit.Delay = max(delay, 0)
		limit.RetryAt = time.Now().Add(limit.Delay)
	}
	return limit
}

// bodyMentionsRateLimit searches the start of the body, and leaves the body readable. GitHub's secondary rate limit and
// some registries send a 403 with no rate limit headers.
func bodyMentionsRateLimit(response *http.Response) bool {
	if response.Body == nil {
		return false
	}
	start, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10)) // After a read error, search the part that arrived.
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), response.Body), response.Body}
	text := bytes.ToLower(start)
	return bytes.Contains(text, []byte("rate limit")) || bytes.Contains(text, []byte("toomanyrequests"))
}

// retryAfter reads the Retry-After header, which is a number of seconds or an HTTP date.
func retryAfter(header http.Header) (time.Duration, bool) {
	value := header.Get("Retry-After")
	// For a number that is too large, ParseUint returns the largest one that fits.
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second, true
	}
	date, err := http.ParseTime(value)
	return date.Sub(serverTime(header)), err == nil
}

// quotaReset reads the X-RateLimit-Reset header, which is a Unix time in seconds.
func quotaReset(header http.Header) (time.Duration, bool) {
	seconds, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64)
	return time.Unix(seconds, 0).Sub(serverTime(header)), err == nil
}

// serverTime returns the time of the response by the server's clock, because this host's clock may be wrong.
func serverTime(header http.Header) time.Time {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		return date
	}
	return time.Now()
}

func (e *Error) Error() string {
	problem := "is rate limiting requests"
	if e.Status == http.StatusServiceUnavailable {
		problem = "is temporarily unavailable"
	}
	message := fmt.Sprintf("the server %s (%d %s)", problem, e.Status, http.StatusText(e.Status))
	if e.Delay > 0 {
		message += " until " + e.formatRetryAt()
	}
	return message
}

// Remedy tells the user when to try again. maxWait is the longest time that the caller waits automatically.
func (e *Error) Remedy(maxWait time.Duration) string {
	if e.Delay == 0 {
		return "Wait a few minutes, then run the command again."
	}
	remedy := fmt.Sprintf("Run the command again after %s (in %s).", e.formatRetryAt(), e.Delay.Round(time.Second))
	if e.Delay > maxWait {
		remedy += fmt.Sprintf(" upikit retries automatically only if the wait is %.0f seconds or less.", maxWait.Seconds())
	}
	return remedy
}

func (e *Error) formatRetryAt() string { return e.RetryAt.Format("2006-01-02 15:04:05 MST") }

// CanWait reports whether the delay is at most maxDelay, and ends before the context's deadline.
func (e *Error) CanWait(ctx context.Context, maxDelay time.Duration) bool {
	deadline, hasDeadline := ctx.Deadline()
	if hasDeadline && e.RetryAt.After(deadline) {
		return false
	}
	return e.Delay <= maxDelay
}

// Sleep waits for the given time. It returns the context's error if the context ends first.
func Sleep(ctx context.Context, delay time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(delay):
		return nil
	}
}
