package doctor

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/upikit/upikit/internal/assets/ratelimit"
)

func TestARateLimitedPullAdvisesWaiting(t *testing.T) {
	limited := fmt.Errorf("the registry %w", &ratelimit.Error{Status: http.StatusTooManyRequests})
	got := fmt.Sprint(judgePull(subject(t, ""), pullFacts{attempts: []attempt{{err: limited}}}))
	if !strings.Contains(got, "Wait a few minutes") || strings.Contains(got, "proxy") {
		t.Errorf("got %s, want the advice to wait and none about a proxy", got)
	}
}
