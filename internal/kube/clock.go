package kube

import (
	"net/http"
	"sync/atomic"
	"time"
)

// clusterClock tracks the API server's clock, using the Date header of its responses. The cluster writes its own
// timestamps, and its clock may differ from this host's.
type clusterClock struct {
	skew atomic.Int64
}

// at converts a time on this host to the cluster's time. The Date header has whole seconds, so the result can be
// up to a second early, but is never late.
func (c *clusterClock) at(host time.Time) time.Time {
	return host.Add(time.Duration(c.skew.Load()))
}

// Skew returns the API server's clock minus this host's, as of the last response.
func (c *Client) Skew() time.Duration { return time.Duration(c.clock.skew.Load()) }

// wrapTransport returns a RoundTripper that updates the clock from every response.
func (c *clusterClock) wrapTransport(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
			c.skew.Store(int64(time.Until(date)))
		}
		return response, nil
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
