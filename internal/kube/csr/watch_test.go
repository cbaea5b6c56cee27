package csr

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/upikit/upikit/internal/kube/kubetest"
)

// watch starts Watch, and returns a function that checks the next request that it reports.
func watch(t *testing.T, approver Approver) func(name, state, reason string) {
	ctx, cancel := context.WithTimeout(t.Context(), kubetest.Timeout)
	reported := make(chan Request, 100)
	ended := make(chan error)
	go func() { ended <- approver.Watch(ctx, func(request Request) { reported <- request }) }()
	t.Cleanup(func() {
		cancel()
		if err := <-ended; err != nil || len(reported) > 0 {
			t.Errorf("Watch ended with %v and %d unexpected reports", err, len(reported))
		}
	})
	return func(name, state, reason string) {
		t.Helper()
		select {
		case got := <-reported:
			if got.Name != name || got.State != state || !strings.Contains(got.Reason, reason) {
				t.Fatalf("got %+v, want %s %s %q", got, name, state, reason)
			}
		case <-ctx.Done():
			t.Fatalf("Watch did not report %s", name)
		}
	}
}

func TestWatchSurvivesAnAPIRestart(t *testing.T) {
	api, approver := newApprover(t)
	var lost atomic.Bool
	approver.Progress = func(note string) { lost.Store(strings.Contains(note, "refused the connection")) }
	sample := samples(t)
	submit(t, sample[0])
	next := watch(t, approver)
	next(sample[0].Name, StateApproved, "")
	submit(t, clientDraft("compute10.okd.test").sign(t, "a-stranger"))
	next("a-stranger", StatePending, "not a planned node")

	api.Kill()
	kubetest.Eventually(t, "the outage is reported", lost.Load)
	api.Start(t)
	submit(t, sample[1])
	next(sample[1].Name, StateApproved, "")
}

func TestWatchRetriesAnApproval(t *testing.T) {
	api, approver := newApprover(t)
	var puts atomic.Int32
	approver.Client = api.Connect(t, api.Proxy(t, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if r.Method != http.MethodPut {
			api.ServeHTTP(w, r)
			return
		}
		// The third attempt takes effect, but its response is lost as well.
		if puts.Add(1) == 3 {
			api.ServeHTTP(httptest.NewRecorder(), r)
		}
		http.Error(w, "leader changed", http.StatusInternalServerError)
	}).Address())
	next := watch(t, approver)
	submit(t, clientDraft(compute1).sign(t, "csr"))
	next("csr", StatePending, "will be retried")
	next("csr", StateApproved, "")
}
