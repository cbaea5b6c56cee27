package ratelimit

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestFromResponse(t *testing.T) {
	// The server's clock is years behind this host's. This date is Unix time 1000000000.
	const date = "Sun, 09 Sep 2001 01:46:40 GMT"
	const notLimited, noTime = -1, -2
	for name, c := range map[string]struct {
		status                       int
		retryAfter, remaining, reset string
		want                         time.Duration
	}{
		"429 without headers":   {status: 429, want: noTime},
		"seconds":               {status: 429, retryAfter: "30", want: 30 * time.Second},
		"date":                  {status: 429, retryAfter: "Sun, 09 Sep 2001 01:48:40 GMT", want: 2 * time.Minute},
		"date in the past":      {status: 429, retryAfter: "Sun, 09 Sep 2001 01:00:00 GMT", want: 0},
		"negative":              {status: 429, retryAfter: "-5", want: noTime},
		"not a time":            {status: 429, retryAfter: "soon", want: noTime},
		"too large":             {status: 429, retryAfter: "99999999999999999999", want: math.MaxUint32 * time.Second},
		"primary limit":         {status: 403, remaining: "0", reset: "1000003600", want: time.Hour},
		"secondary limit":       {status: 403, retryAfter: "60", remaining: "12", reset: "1000003600", want: time.Minute},
		"Retry-After wins":      {status: 403, retryAfter: "5", remaining: "0", reset: "1000003600", want: 5 * time.Second},
		"no reset time":         {status: 403, remaining: "0", want: noTime},
		"plain 403":             {status: 403, want: notLimited},
		"403 with quota left":   {status: 403, remaining: "12", reset: "1000003600", want: notLimited},
		"503 with Retry-After":  {status: 503, retryAfter: "3", want: 3 * time.Second},
		"plain 503":             {status: 503, want: notLimited},
		"last request in quota": {status: 200, remaining: "0", reset: "1000003600", want: notLimited},
	} {
		header := http.Header{}
		header.Set("Date", date)
		header.Set("Retry-After", c.retryAfter)
		header.Set("X-RateLimit-Remaining", c.remaining)
		header.Set("X-RateLimit-Reset", c.reset)
		var got time.Duration
		switch limit := FromResponse(&http.Response{StatusCode: c.status, Header: header}); {
		case limit == nil:
			got = notLimited
		case limit.RetryAt.IsZero():
			got = noTime
		default:
			got = limit.Delay
		}
		if got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestForbiddenWithARateLimitOnlyInTheBody(t *testing.T) {
	for body, want := range map[string]bool{
		`{"message":"You have exceeded a secondary rate limit."}`: true,
		`{"errors":[{"code":"TOOMANYREQUESTS"}]}`:                 true,
		`{"errors":[{"code":"DENIED"}]}`:                          false,
		strings.Repeat("x", 10<<10):                               false,
	} {
		response := &http.Response{StatusCode: http.StatusForbidden, Body: io.NopCloser(strings.NewReader(body))}
		if limit := FromResponse(response); (limit != nil) != want {
			t.Errorf("%.60s: got %v", body, limit)
		}
		if rest, err := io.ReadAll(response.Body); err != nil || string(rest) != body {
			t.Errorf("%.60s: the body is no longer complete: %v", body, err)
		}
	}
}

func TestWaitingRespectsTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit := &Error{Status: 429, Delay: 30 * time.Second, RetryAt: time.Now().Add(30 * time.Second)}
		short, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		if !limit.CanWait(t.Context(), time.Minute) || limit.CanWait(t.Context(), time.Second) || limit.CanWait(short, time.Minute) {
			t.Error("CanWait must accept only a delay within both the maximum and the deadline")
		}
		start := time.Now()
		if err := Sleep(short, limit.Delay); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != 10*time.Second {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
	})
}
