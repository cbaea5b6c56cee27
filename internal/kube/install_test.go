package kube_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/kubetest"
	"github.com/upikit/upikit/report"
)

func TestInstall(t *testing.T) {
	api := shared.Use(t)
	client := api.Connect(t, api.Address())
	if snapshot, err := client.Snapshot(t.Context(), time.Time{}); err != nil || !cmp.Equal(snapshot, kube.Snapshot{}) {
		t.Errorf("before the kinds exist, got %+v, %v", snapshot, err)
	}
	w := startWait(t, waitOperators(client, kube.Expectation{}))
	w.waitForNote("no ClusterVersion yet")

	defineConfigKinds(t)
	available := condition("Available", "True", "")
	version := api.ClusterVersion(t, available, condition("Failing", "True", "console is\nnot available"), condition("Progressing", "False", "Unable to apply 4.20.0"))
	api.ClusterOperator(t, "dns", available, condition("Progressing", "False", ""), condition("Degraded", "True", "one pod\r is down"))
	console := api.ClusterOperator(t, "console")
	w.waitForNote(`1 of 2 operators are ready; degraded: dns; the cluster version operator reports "Unable to apply 4.20.0"`)
	w.cancelAndWantError(report.KindInstall, "waiting for the install", "failing: console is not available", "dns: one pod is down")

	version.SetConditions(available, condition("Failing", "False", ""), condition("Progressing", "False", "Cluster version is 4.20.0"))
	console.SetConditions(available, condition("Progressing", "True", "rolling out"))
	w = startWait(t, waitOperators(client, kube.Expectation{}))
	w.waitForNote("must stay ready for 30s, so still waiting for console")
	w.cancelAndWantError(report.KindUnsettled, "waiting for the operators to become stable", "console: rolling out")

	snapshot, err := client.Snapshot(t.Context(), time.Time{})
	want := kube.Snapshot{Version: "4.20.0", Installed: true, Operators: []kube.Operator{
		{Name: "console", Available: true, Progressing: true, Message: "rolling out"},
		{Name: "dns", Available: true, Degraded: true, Message: "one pod is down"},
	}}
	if diff := cmp.Diff(want, snapshot, cmpopts.IgnoreFields(kube.Operator{}, "Since")); err != nil || diff != "" {
		t.Error(err, diff)
	}

	// After a restart the ClusterVersion still has its earlier conditions.
	console.SetConditions(condition("Available", "False", "no route"), kubetest.Condition("Progressing", "False", "", "", time.Now().Add(-time.Hour)))
	w = startWait(t, waitOperators(client, kube.Expectation{}))
	w.waitForNote("must stay ready for 30s, so still waiting for console")
	w.cancelAndWantError(report.KindUnsettled, "console: no route")

	for _, skew := range []time.Duration{0, -20 * time.Minute, 20 * time.Minute} {
		proxy := api.Proxy(t, func(w http.ResponseWriter, r *http.Request, api http.Handler) { api.ServeHTTP(clockAhead{w, skew}, r) })
		stopped := time.Now().Add(-28 * time.Second).Truncate(time.Second)
		console.SetConditions(available, kubetest.Condition("Progressing", "False", "", "", stopped.Add(skew)))
		startWait(t, waitOperators(api.Connect(t, proxy.Address()), kube.Expectation{})).wantSuccess()
		if stable := time.Since(stopped); stable <= 30*time.Second {
			t.Errorf("with the cluster's clock %v ahead, the wait ended after the operator was stable for %v", skew, stable)
		}
	}
}
