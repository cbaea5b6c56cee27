package kube_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/report"
)

const configGroup = "config.openshift.io"

func TestInstall(t *testing.T) {
	api := shared.Use(t)
	client := api.Connect(t, api.Address())
	if snapshot, err := client.Snapshot(t.Context(), time.Time{}); err != nil || !cmp.Equal(snapshot, kube.Snapshot{}) {
		t.Errorf("before the kinds exist, got %+v, %v", snapshot, err)
	}
	w := start(t, client.WaitInstall)
	w.says("no ClusterVersion yet")

	api.Define(t, configGroup, "ClusterVersion", "Cluster")
	api.Define(t, configGroup, "ClusterOperator", "Cluster")
	available := is("Available", "True", "")
	version := object(t, configGroup, "ClusterVersion", "version", available, is("Failing", "True", "console is\nnot available"), is("Progressing", "False", "Unable to apply 4.20.0"))
	object(t, configGroup, "ClusterOperator", "dns", available, is("Progressing", "False", ""), is("Degraded", "True", "one pod\r is down"))
	console := object(t, configGroup, "ClusterOperator", "console")
	w.says("Unable to apply 4.20.0; 1 of 2 operators settled; degraded: dns")
	w.stops(report.KindInstall, "waiting for the install", "failing: console is not available", "dns: one pod is down")

	version(available, is("Failing", "False", ""), is("Progressing", "False", "Cluster version is 4.20.0"))
	console(available, is("Progressing", "True", "rolling out"))
	w = start(t, client.WaitInstall)
	w.says("not yet at rest for 30 s: console")
	w.stops(report.KindUnsettled, "waiting for the operators to settle", "console: rolling out")

	snapshot, err := client.Snapshot(t.Context(), time.Time{})
	want := kube.Snapshot{Version: "4.20.0", Installed: true, Operators: []kube.Operator{
		{Name: "console", Available: true, Progressing: true, Message: "rolling out"},
		{Name: "dns", Available: true, Degraded: true, Message: "one pod is down"},
	}}
	if diff := cmp.Diff(want, snapshot, cmpopts.IgnoreFields(kube.Operator{}, "Since")); err != nil || diff != "" {
		t.Error(err, diff)
	}

	// After a restart the ClusterVersion still says what it said before.
	console(is("Available", "False", "no route"), condition("Progressing", "False", "", "", time.Now().Add(-time.Hour)))
	w = start(t, client.WaitInstall)
	w.says("not yet at rest for 30 s: console")
	w.stops(report.KindUnsettled, "console: no route")

	for _, skew := range []time.Duration{0, -20 * time.Minute, 20 * time.Minute} {
		front := api.Front(t, func(w http.ResponseWriter, r *http.Request, api http.Handler) { api.ServeHTTP(clockAhead{w, skew}, r) })
		stopped := time.Now().Add(-28 * time.Second).Truncate(time.Second)
		console(available, condition("Progressing", "False", "", "", stopped.Add(skew)))
		start(t, api.Connect(t, front.Address()).WaitInstall).succeeds()
		if rested := time.Since(stopped); rested <= 30*time.Second {
			t.Errorf("with the cluster's clock %v ahead, the wait ended after a rest of %v", skew, rested)
		}
	}
}

func TestConsoleAndIngressCA(t *testing.T) {
	api := shared.Use(t)
	client := api.Connect(t, api.Address())
	wantURL := func(want string) {
		t.Helper()
		if got, err := client.ConsoleURL(t.Context()); got != want || err != nil {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	}
	wantURL("")
	const routes = "/apis/route.openshift.io/v1/namespaces/openshift-console/routes"
	api.Namespace(t, "openshift-console")
	api.Define(t, "route.openshift.io", "Route", "Namespaced")
	api.Create(t, routes, "console", `{"apiVersion":"route.openshift.io/v1","kind":"Route","metadata":{"name":"console"}}`)
	for status, want := range map[string]string{"False": "", "True": "https://console.apps.okd.test"} {
		api.Do(t, http.MethodPatch, routes+"/console", `{"status":{"ingress":[{"host":"console.apps.okd.test","conditions":[`+is("Admitted", status, "")+`]}]}}`)
		wantURL(want)
	}

	_, err := client.IngressCA(t.Context())
	wantError(t, err, report.KindInstall, "default-ingress-cert")
	api.Namespace(t, "openshift-config-managed")
	api.Create(t, "/api/v1/namespaces/openshift-config-managed/configmaps", "default-ingress-cert", `{"metadata":{"name":"default-ingress-cert"},"data":{"ca-bundle.crt":"bundle"}}`)
	if ca, err := client.IngressCA(t.Context()); string(ca) != "bundle" || err != nil {
		t.Errorf("got %q, %v", ca, err)
	}
}
