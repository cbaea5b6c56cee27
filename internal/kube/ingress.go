package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/upikit/upikit/report"
)

// IngressCA returns the CA bundle for the cluster's routes, including the OAuth server's route.
func (c *Client) IngressCA(ctx context.Context) ([]byte, error) {
	bundle, err := Get[corev1.ConfigMap](ctx, c, "/api/v1/namespaces/openshift-config-managed/configmaps/default-ingress-cert")
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("could not read the ingress CA: %w", err)
	}
	if bundle.Data["ca-bundle.crt"] == "" {
		return nil, report.Errorf(report.KindInstall, "the ingress operator has not published its CA in openshift-config-managed/default-ingress-cert").
			WithRemedy("Run `upikit wait install`, then try again.")
	}
	return []byte(bundle.Data["ca-bundle.crt"]), nil
}
