package kube_test

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/kubetest"
	"github.com/upikit/upikit/report"
)

func TestNodes(t *testing.T) {
	const (
		name   = "compute0.okd.test"
		leases = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
	)
	api := shared.Use(t)
	// The API server does not proxy to loopback addresses, so the test proxy responds in place of the kubelet.
	var serving atomic.Bool
	var probes atomic.Int32
	proxy := api.Proxy(t, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		switch {
		case r.URL.Path != "/api/v1/nodes/"+name+"/proxy/healthz":
			api.ServeHTTP(w, r)
		case serving.Load():
			fmt.Fprint(w, "ok")
		default:
			probes.Add(1)
			http.Error(w, "remote error: tls: internal error", http.StatusServiceUnavailable)
		}
	})
	client := api.Connect(t, proxy.Address())
	since := time.Now()
	wait := func(ctx context.Context, progress kube.Progress) error {
		return client.WaitNodes(ctx, []string{name}, since, progress)
	}
	lease := func(renewed time.Time) string {
		return fmt.Sprintf(`{"metadata":{"name":%q},"spec":{"leaseDurationSeconds":3600,"renewTime":%q}}`, name, renewed.UTC().Format(metav1.RFC3339Micro))
	}
	node := func(ready string) string {
		return fmt.Sprintf(`{"metadata":{"name":%q},"status":{"conditions":[{"type":"Ready","status":%q}]}}`, name, ready)
	}
	wantNode := func(want kube.Node) {
		t.Helper()
		snapshot, err := client.Snapshot(t.Context(), since)
		if diff := cmp.Diff([]kube.Node{want}, snapshot.Nodes); err != nil || diff != "" {
			t.Error(err, diff)
		}
	}

	api.Create(t, leases, name, lease(since.Add(-10*time.Minute)))
	w := startWait(t, wait)
	cancelled := startWait(t, wait)
	w.waitForNote("0 of 1 nodes are ready; waiting for compute0 to join")
	api.Create(t, "/api/v1/nodes", name, node("True"))
	w.waitForNote("0 of 1 nodes have been confirmed as ready so far; waiting for the next kubelet heartbeat from compute0")
	wantNode(kube.Node{Name: name, Ready: true})

	api.Do(t, http.MethodPatch, "/api/v1/nodes/"+name+"/status", node("False"))
	api.Do(t, http.MethodPatch, leases+"/"+name, lease(time.Now()))
	w.waitForNote("waiting for compute0 to become Ready")
	cancelled.waitForNote("waiting for compute0 to become Ready")
	cancelled.cancelAndWantError(report.KindUnsettled, "waiting for the nodes", "waiting for compute0 to become Ready")

	api.Do(t, http.MethodPatch, "/api/v1/nodes/"+name+"/status", node("True"))
	w.waitForNote("waiting for the kubelet on compute0 to respond")
	seen := probes.Load()
	kubetest.Eventually(t, "the kubelet is probed again", func() bool { return probes.Load() > seen+1 })
	serving.Store(true)
	w.wantSuccess()
	again := startWait(t, wait)
	again.wantSuccess()
	if diff := cmp.Diff([]string{"1 of 1 nodes are ready"}, again.notes); diff != "" {
		t.Error("a healthy node was reported before its first check returned:", diff)
	}
	wantNode(kube.Node{Name: name, Ready: true, LeaseFresh: true, KubeletReachable: true})
}
