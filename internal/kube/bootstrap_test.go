package kube_test

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/kube/kubetest"
	"github.com/upikit/upikit/report"
)

const (
	etcdKind    = "etcds.operator.openshift.io"
	systemMaps  = "/api/v1/namespaces/kube-system/configmaps"
	notReported = "has not reported completion"
	notRemoved  = "has not removed the bootstrap member"
)

func reportBootstrap(t *testing.T, status string) {
	shared.Create(t, systemMaps, "bootstrap", `{"metadata":{"name":"bootstrap"},"data":{"status":"`+status+`"}}`)
}

func TestBootstrapWaitsInOrderThroughARestart(t *testing.T) {
	api := shared.Use(t)
	reportBootstrap(t, "progressing")
	client := api.Connect(t, api.Address())
	w, abandoned := start(t, client.WaitBootstrap), start(t, client.WaitBootstrap)
	w.waitForNote(notReported)
	abandoned.waitForNote(notReported)

	api.Kill()
	w.waitForNote("refused the connection")
	abandoned.waitForNote("refused the connection")
	abandoned.stops(report.KindBootstrap, "stopped waiting for bootstrap: the API at api.okd.test:", "refused the connection; last known state:", notReported)
	if _, err := client.Snapshot(t.Context(), time.Time{}); err == nil {
		t.Error("a snapshot of an absent API gave no error")
	}
	api.Start(t)
	w.waitForNote(notReported)

	api.Do(t, http.MethodPatch, systemMaps+"/bootstrap", `{"data":{"status":"complete"}}`)
	w.waitForNote(notRemoved)
	api.DefineReal(t, etcdKind)
	etcd := api.Etcd(t, is("EtcdBootstrapMemberRemoved", "False", ""))
	w.waitForNote(notRemoved)
	etcd.SetConditions(is("EtcdBootstrapMemberRemoved", "True", ""))
	w.succeeds()
}

func TestBootstrapBeforeTheRemovalCondition(t *testing.T) {
	api := shared.Use(t)
	client := api.Connect(t, api.Address())
	api.DefineReal(t, etcdKind)
	reportBootstrap(t, "complete")
	etcd := api.Etcd(t, kubetest.Condition("EtcdRunningInCluster", "True", "EnoughEtcdMembers", "enough members found", time.Now()))
	w := start(t, client.WaitBootstrap)
	w.waitForNote(notRemoved)
	w.stops(report.KindBootstrap, notRemoved, "enough members found")

	etcd.SetConditions(kubetest.Condition("EtcdRunningInCluster", "True", "BootstrapAlreadyRemoved", "", time.Now()))
	start(t, client.WaitBootstrap).succeeds()
}

func TestWaitSurvivesAPIFailures(t *testing.T) {
	api := shared.Use(t)
	var status, watches atomic.Int32
	proxy := api.Proxy(t, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if code := status.Load(); code != 0 {
			w.Header().Set("Retry-After", "600")
			http.Error(w, "not\x1b[2J now", int(code))
			return
		}
		if r.URL.Query().Has("watch") {
			watches.Add(1)
		}
		api.ServeHTTP(w, r)
	})
	proxy.Untrusted.Store(true)
	w := start(t, api.Connect(t, proxy.Address()).WaitBootstrap)
	w.waitForNote("a certificate that the kubeconfig does not trust")
	proxy.Untrusted.Store(false)
	for code, note := range map[int32]string{401: "credentials in the kubeconfig (HTTP 401)", 403: "returned HTTP 403", 429: "returned HTTP 429", 500: "returned HTTP 500", 503: "returned HTTP 503"} {
		status.Store(code)
		w.waitForNote(note)
	}
	status.Store(0)
	w.waitForNote(notReported)

	proxy.Drop()
	seen := watches.Load()
	kubetest.Eventually(t, "the watch is back", func() bool { return watches.Load() > seen })
	proxy.Mute()
	reportBootstrap(t, "complete")
	w.waitForNote(notRemoved)
}

func TestTimeOutWrapsTheDeadline(t *testing.T) {
	api := shared.Use(t)
	proxy := api.Proxy(t, func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	err := api.Connect(t, proxy.Address()).WaitBootstrap(ctx, nil)
	wantError(t, err, report.KindBootstrap, "timed out waiting for bootstrap: the API ")
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("%v does not wrap the deadline", err)
	}
}
