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
	w.says(notReported)
	abandoned.says(notReported)

	api.Kill()
	w.says("refuses connections")
	abandoned.says("refuses connections")
	abandoned.stops(report.KindBootstrap, "stopped waiting for bootstrap: the API at api.okd.test:", "refuses connections; before that,", notReported)
	if _, err := client.Snapshot(t.Context(), time.Time{}); err == nil {
		t.Error("a snapshot of an absent API gave no error")
	}
	api.Start(t)
	w.says(notReported)

	api.Do(t, http.MethodPatch, systemMaps+"/bootstrap", `{"data":{"status":"complete"}}`)
	w.says(notRemoved)
	api.DefineReal(t, etcdKind)
	etcd := api.Etcd(t, is("EtcdBootstrapMemberRemoved", "False", ""))
	w.says(notRemoved)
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
	w.says(notRemoved)
	w.stops(report.KindBootstrap, notRemoved, "enough members found")

	etcd.SetConditions(kubetest.Condition("EtcdRunningInCluster", "True", "BootstrapAlreadyRemoved", "", time.Now()))
	start(t, client.WaitBootstrap).succeeds()
}

func TestWaitRidesOutAMovingAPI(t *testing.T) {
	api := shared.Use(t)
	var status, watches atomic.Int32
	front := api.Front(t, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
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
	front.Untrusted.Store(true)
	w := start(t, api.Connect(t, front.Address()).WaitBootstrap)
	w.says("a certificate that the kubeconfig does not trust")
	front.Untrusted.Store(false)
	for code, note := range map[int32]string{401: "credentials (401)", 403: "answers 403", 429: "answers 429", 500: "answers 500", 503: "answers 503"} {
		status.Store(code)
		w.says(note)
	}
	status.Store(0)
	w.says(notReported)

	front.Drop()
	seen := watches.Load()
	kubetest.Eventually(t, "the watch is back", func() bool { return watches.Load() > seen })
	front.Mute()
	reportBootstrap(t, "complete")
	w.says(notRemoved)
}

func TestTimeOutWrapsTheDeadline(t *testing.T) {
	api := shared.Use(t)
	front := api.Front(t, func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	err := api.Connect(t, front.Address()).WaitBootstrap(ctx, nil)
	wantError(t, err, report.KindBootstrap, "timed out waiting for bootstrap: the API ")
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("%v does not wrap the deadline", err)
	}
}
