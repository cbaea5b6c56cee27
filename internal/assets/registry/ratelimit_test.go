package registry

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/assets/ratelimit"
)

func TestRateLimits(t *testing.T) {
	const manifest = "/v2/okd/manifests/v1"
	for name, c := range map[string]struct {
		status     int
		retryAfter string
		refusals   int64
		cancel     bool
		wantWaits  string
		wantError  string
	}{
		"short wait":      {status: 429, retryAfter: "2", refusals: 1, wantWaits: "[2s]"},
		"403 with a wait": {status: 403, retryAfter: "2", refusals: 1, wantWaits: "[2s]"},
		"long wait":       {status: 403, retryAfter: "3600", refusals: 1, wantWaits: "[]", wantError: "rate limiting requests (403 Forbidden) until 2"},
		"no time given":   {status: 429, refusals: 1, wantWaits: "[]", wantError: "rate limiting requests (429 Too Many Requests)"},
		"never ends":      {status: 429, retryAfter: "1", refusals: 9, wantWaits: "[1s 1s]", wantError: "rate limiting"},
		"waits add up":    {status: 429, retryAfter: "10", refusals: 9, wantWaits: "[10s]", wantError: "rate limiting"},
		"cancelled":       {status: 429, retryAfter: "2", refusals: 1, cancel: true, wantWaits: "[2s]", wantError: "context canceled"},
		"plain 403":       {status: 403, refusals: 9, wantWaits: "[]", wantError: ErrDenied.Error()},
	} {
		for _, limitedPath := range []string{"/v2/", "/token", manifest} {
			if c.wantError == ErrDenied.Error() && limitedPath != manifest {
				continue
			}
			t.Run(name+" at "+limitedPath, func(t *testing.T) {
				var refused atomic.Int64
				server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					switch {
					case r.URL.Path == limitedPath && refused.Add(1) <= c.refusals:
						w.Header().Set("Retry-After", c.retryAfter)
						w.WriteHeader(c.status)
					case r.URL.Path == "/v2/":
						w.Header().Set("WWW-Authenticate", `Bearer realm="https://`+r.Host+`/token"`)
						w.WriteHeader(http.StatusUnauthorized)
					case r.URL.Path == "/token":
						_, _ = io.WriteString(w, `{"token":"t"}`)
					}
				}))
				defer server.Close()
				ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
				client := New(installconfig.Pulling{TrustBundle: string(ca)})
				defer client.Close()
				var waits []time.Duration
				client.sleep = func(_ context.Context, delay time.Duration) error {
					waits = append(waits, delay)
					if c.cancel {
						return context.Canceled
					}
					return nil
				}

				repository := strings.TrimPrefix(server.URL, "https://") + "/okd"
				response, err := client.Do(t.Context(), Request{Method: http.MethodGet, Repository: repository, Kind: Manifests, Reference: "v1"})
				if err == nil {
					response.Body.Close()
				}
				if (err == nil) != (c.wantError == "") || !strings.Contains(fmt.Sprint(err), c.wantError) || fmt.Sprint(waits) != c.wantWaits {
					t.Errorf("got %v after waiting %v", err, waits)
				}
				if _, limited := errors.AsType[*ratelimit.Error](err); err != nil && limited == errors.Is(err, ErrDenied) {
					t.Errorf("the error must be either a rate limit or a denial: %v", err)
				}
			})
		}
	}
}
