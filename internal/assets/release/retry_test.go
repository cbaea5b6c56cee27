package release

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/assets/ratelimit"
	"github.com/upikit/upikit/report"
)

// serverDate is the limited site's clock, which is Unix time 1000000000.
const serverDate = "Sun, 09 Sep 2001 01:46:40 GMT"

// limitedSite refuses the given number of requests, and then serves the stable channel and an image.
// The store records its waits in the returned slice instead of sleeping.
func limitedSite(t *testing.T, refusals int64, status int, headers map[string]string) (*site, *[]time.Duration) {
	s := newSite(t, func(n int64, w http.ResponseWriter, r *http.Request) {
		switch {
		case n <= refusals:
			w.Header().Set("Date", serverDate)
			for name, value := range headers {
				w.Header().Set(name, value)
			}
			w.WriteHeader(status)
		case r.URL.Path == "/latest":
			http.Redirect(w, r, "/tag/"+Example, http.StatusFound)
		default:
			serve(w, r, qcow2(nil))
		}
	})
	var waits []time.Duration
	s.sleep = func(_ context.Context, delay time.Duration) error {
		waits = append(waits, delay)
		return nil
	}
	return s, &waits
}

func TestShortRateLimitsAreWaitedFor(t *testing.T) {
	for _, c := range []struct {
		status  int
		headers map[string]string
	}{
		{429, map[string]string{"Retry-After": "40"}},
		{429, map[string]string{"Retry-After": "Sun, 09 Sep 2001 01:47:20 GMT"}},
		{403, map[string]string{"Retry-After": "40"}},
		{403, map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1000000040"}},
		{503, map[string]string{"Retry-After": "40"}},
	} {
		want := []time.Duration{40 * time.Second}
		s, waits := limitedSite(t, 1, c.status, c.headers)
		if got, err := s.Resolve(t.Context(), "stable"); got.Name != Example || !slices.Equal(*waits, want) {
			t.Errorf("%v: got %v, %v after waiting %v", c, got, err, *waits)
		}
		s, waits = limitedSite(t, 1, c.status, c.headers)
		s.wantImage(t, "", qcow2(nil))
		if !slices.Equal(*waits, want) {
			t.Errorf("%v: the download waited %v", c, *waits)
		}
	}
}

func TestLongRateLimitsFailImmediately(t *testing.T) {
	for status, headers := range map[int]map[string]string{
		429: {"Retry-After": "3600"},
		403: {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1000003600"},
	} {
		s, waits := limitedSite(t, 99, status, headers)
		_, okdErr := s.Resolve(t.Context(), "stable")
		_, ocpErr := s.Resolve(t.Context(), "ocp:stable")
		_, programErr := s.Installer(t.Context(), okd())
		_, imageErr := s.Image(t.Context(), Artifact{Location: s.BaseURL + "/image"})
		for alternative, err := range map[string]error{
			"--release " + Example: okdErr, "--release " + ExampleOCP: ocpErr, "`releaseURL`": programErr, "`image`": imageErr,
		} {
			wantError(t, err, report.KindHost, "is rate limiting requests")
			wantError(t, err, report.KindHost, alternative)
			wantError(t, err, report.KindHost, "only if the wait is 60 seconds or less")
			limit, _ := errors.AsType[*ratelimit.Error](err)
			wantError(t, err, report.KindHost, "again after "+limit.RetryAt.Format("2006-01-02 15:04:05 MST")+" (in 1h0m0s)")
			if failure, _ := errors.AsType[*report.Error](err); strings.Contains(failure.Remedy, "password") {
				t.Errorf("the remedy mentions a password: %s", failure.Remedy)
			}
		}
		if len(*waits) > 0 || s.requests.Load() != 4 {
			t.Errorf("%d: sent %d requests and waited %v", status, s.requests.Load(), *waits)
		}
	}
}

func TestRateLimitThatNeverEnds(t *testing.T) {
	s, _ := limitedSite(t, 99, 429, nil)
	_, err := s.Resolve(t.Context(), "stable")
	wantError(t, err, report.KindHost, "is rate limiting requests (429 Too Many Requests)\nWait a few minutes")
	if n := s.requests.Load(); n != maxAttempts {
		t.Errorf("sent %d requests", n)
	}
}

func TestRateLimitWaitCanBeCancelled(t *testing.T) {
	s, _ := limitedSite(t, 1, 429, map[string]string{"Retry-After": "60"})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s.sleep = func(ctx context.Context, delay time.Duration) error {
		cancel()
		return ratelimit.Sleep(ctx, delay)
	}
	if _, err := s.Resolve(ctx, "stable"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestRateLimitFallsBackToTheRememberedRelease(t *testing.T) {
	s, waits := limitedSite(t, 1, 429, map[string]string{"Retry-After": "40"})
	must(t, s.Remember(t.Context(), "stable", okd().Name))
	if got, recalled, err := s.ResolveOrRecall(t.Context(), "stable"); got != okd() || !recalled || len(*waits) > 0 {
		t.Errorf("got %v, %t, %v after waiting %v", got, recalled, err, *waits)
	}
}

func TestDenialMentionsCredentialsOnlyForTheUsersURL(t *testing.T) {
	for _, status := range []int{401, 403} {
		s, _ := limitedSite(t, 99, status, nil)
		_, err := s.Resolve(t.Context(), "stable")
		wantError(t, err, report.KindHost, "Check `releaseURL` in lab.yaml. If the server requires a login")
		_, err = s.Image(t.Context(), Artifact{Location: s.BaseURL + "/image"})
		wantError(t, err, report.KindHost, "Check `image` in lab.yaml. If the server requires a login")
		_, err = s.Image(t.Context(), Artifact{Location: strings.Replace(s.BaseURL, "://", "://me:hunter2@", 1)})
		wantError(t, err, report.KindHost, "user name and password in the URL")

		// The user does not choose the URLs that the installer lists or the default release site.
		listed := Artifact{Location: s.BaseURL + "/image", SHA256: digest("")}
		_, imageErr := s.Image(t.Context(), listed)
		_, liveErr := s.LiveFile(t.Context(), listed)
		loopback, err := url.Parse(s.BaseURL)
		must(t, err)
		defaults := new(Store)
		web := defaults.newClient(defaults.siteAdvice(""))
		_, siteErr := web.text(t.Context(), loopback)
		web.CloseIdleConnections()
		for _, err := range []error{imageErr, liveErr, siteErr} {
			wantError(t, err, report.KindHost, fmt.Sprintf("%d %s\nCheck whether a proxy or firewall blocks", status, http.StatusText(status)))
		}
	}
}

func TestInvalidNamesSuggestACurrentRelease(t *testing.T) {
	_, err := Parse("nonsense")
	for _, want := range []string{"Set the release to stable,", Example, ExampleOCP} {
		wantError(t, err, report.KindConfig, want)
	}
	for _, name := range []string{Example, ExampleOCP} {
		_, err := Parse(name)
		must(t, err)
	}
}
