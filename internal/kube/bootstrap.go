package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/upikit/upikit/report"
)

// WaitBootstrap returns once the bootstrap node can be removed: it has reported
// completion, and etcd has since dropped its member. Removing it between the two
// can cost etcd its quorum.
func (c *Client) WaitBootstrap(ctx context.Context, progress Progress) error {
	w := &witness{progress: progress}
	reported := func(found []corev1.ConfigMap) bool {
		if len(found) == 1 && found[0].Data["status"] == "complete" {
			return true
		}
		w.see("the API is up; the bootstrap node has not reported completion")
		return false
	}
	removed := func(found []conditioned) bool {
		var details []string
		for _, etcd := range found {
			if bootstrapMemberGone(etcd.Status.Conditions) {
				return true
			}
			for _, kind := range []string{"EtcdRunningInCluster", "BootstrapTeardownDegraded"} {
				if message := etcd.Status.Conditions.get(kind).Message; message != "" {
					details = append(details, kind+": "+oneLine(message))
				}
			}
		}
		w.see("bootstrap has reported completion; etcd has not removed the bootstrap member", details...)
		return false
	}
	if until(ctx, c, Query{Path: "/api/v1/namespaces/kube-system/configmaps", Name: "bootstrap"}, w, reported) &&
		until(ctx, c, Query{Path: etcdsPath, Name: "cluster"}, w, removed) {
		return nil
	}
	return w.giveUp(ctx, report.KindBootstrap, "bootstrap")
}

func bootstrapMemberGone(etcd conditions) bool {
	const removed = "EtcdBootstrapMemberRemoved"
	if etcd.get(removed).Status != "" {
		return etcd.isTrue(removed)
	}
	// Releases before 4.15 lack that condition. Their operator gives this reason
	// instead, and only once etcd's member list no longer holds the bootstrap node.
	return etcd.isTrue("EtcdRunningInCluster") && etcd.get("EtcdRunningInCluster").Reason == "BootstrapAlreadyRemoved"
}
