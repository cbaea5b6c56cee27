package kube

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// KubeletSignerExpiry returns when the kube-apiserver-to-kubelet signer expires. A cluster that stays stopped
// beyond that time cannot recover by itself.
func (c *Client) KubeletSignerExpiry(ctx context.Context) (time.Time, error) {
	secret, err := Get[metav1.PartialObjectMetadata](ctx, c, "/api/v1/namespaces/openshift-kube-apiserver-operator/secrets/kube-apiserver-to-kubelet-signer")
	if err != nil {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339, secret.Annotations["auth.openshift.io/certificate-not-after"])
}

// WorkerConfig returns the cluster's current Ignition config for new workers, or nil if it has none.
func (c *Client) WorkerConfig(ctx context.Context) ([]byte, error) {
	secret, err := Get[corev1.Secret](ctx, c, "/api/v1/namespaces/openshift-machine-api/secrets/worker-user-data-managed")
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err == nil && !json.Valid(secret.Data["userData"]) {
		err = errors.New("the secret worker-user-data-managed does not contain an Ignition config")
	}
	return secret.Data["userData"], err
}

// RouterReplicas returns the number of default router replicas. Each replica needs its own node.
func (c *Client) RouterReplicas(ctx context.Context) (int, error) {
	routers, err := Get[struct{ Spec struct{ Replicas int } }](ctx, c, "/apis/apps/v1/namespaces/openshift-ingress/deployments/router-default")
	return routers.Spec.Replicas, err
}

// ClaimsOn returns the PersistentVolumeClaims whose data is stored only on the given node.
func (c *Client) ClaimsOn(ctx context.Context, hostname string) ([]string, error) {
	volumes, err := List[corev1.PersistentVolume](ctx, c, Query{Path: "/api/v1/persistentvolumes"})
	selectsOnlyNode := func(term corev1.NodeSelectorTerm) bool {
		return slices.ContainsFunc(slices.Concat(term.MatchExpressions, term.MatchFields), func(r corev1.NodeSelectorRequirement) bool {
			return r.Operator == corev1.NodeSelectorOpIn && slices.Equal(r.Values, []string{hostname})
		})
	}
	var claims []string
	for _, volume := range volumes {
		spec := volume.Spec
		if spec.ClaimRef == nil || spec.NodeAffinity == nil || spec.NodeAffinity.Required == nil {
			continue
		}
		if slices.ContainsFunc(spec.NodeAffinity.Required.NodeSelectorTerms, selectsOnlyNode) {
			claims = append(claims, spec.ClaimRef.Namespace+"/"+spec.ClaimRef.Name)
		}
	}
	return claims, err
}
