package kube

import (
	"net/http"
	"sync/atomic"
	"time"
)

// clusterClock follows the API server's clock through the Date of its answers. The
// cluster writes its own timestamps, and its clock need not agree with this host's.
type clusterClock struct {
	skew atomic.Int64
}

// at gives the cluster's time for a moment on this host. Date is cut to whole
// seconds, so the result can be a second early, and is never late.
func (c *clusterClock) at(host time.Time) time.Time {
	return host.Add(time.Duration(c.skew.Load()))
}

func (c *clusterClock) reading(next http.RoundTripper) http.RoundTripper {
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
