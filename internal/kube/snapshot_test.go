package kube_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The clock of a VM that was paused is behind until NTP corrects it.
func TestSnapshotAcceptsTheHeartbeatOfANodeWithASlowClock(t *testing.T) {
	const (
		name   = "paused.okd.test"
		leases = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
	)
	api := shared.Use(t)
	client := api.Connect(t, api.Address())
	leaseFromAnHourAgo := func() string {
		renewed := time.Now().Add(-time.Hour).UTC().Format(metav1.RFC3339Micro)
		return fmt.Sprintf(`{"metadata":{"name":%q},"spec":{"leaseDurationSeconds":600,"renewTime":%q}}`, name, renewed)
	}
	wantFresh := func(since time.Time, want bool) {
		t.Helper()
		snapshot, err := client.Snapshot(t.Context(), since)
		if err != nil || len(snapshot.Nodes) != 1 || snapshot.Nodes[0].LeaseFresh != want {
			t.Errorf("got %+v and %v, want one node with LeaseFresh %v", snapshot.Nodes, err, want)
		}
	}

	api.Create(t, "/api/v1/nodes", name, fmt.Sprintf(`{"metadata":{"name":%q}}`, name))
	api.Create(t, leases, name, leaseFromAnHourAgo())
	wantFresh(time.Time{}, false)

	api.Do(t, http.MethodPatch, leases+"/"+name+"?fieldManager=kubelet", leaseFromAnHourAgo())
	wantFresh(time.Time{}, true)
	wantFresh(time.Now().Add(time.Minute), false)
}
