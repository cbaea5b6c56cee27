package kube

import (
	"context"
	"fmt"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/upikit/upikit/report"
)

// IngressCA returns the certificates that vouch for the cluster's routes, the login server's among them.
func (c *Client) IngressCA(ctx context.Context) ([]byte, error) {
	bundle, err := Get[corev1.ConfigMap](ctx, c, "/api/v1/namespaces/openshift-config-managed/configmaps/default-ingress-cert")
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("read the ingress CA: %w", err)
	}
	if bundle.Data["ca-bundle.crt"] == "" {
		return nil, report.Errorf(report.KindInstall, "the ingress operator has not published its CA in openshift-config-managed/default-ingress-cert").
			WithRemedy("Run `upikit wait install`, then try again.")
	}
	return []byte(bundle.Data["ca-bundle.crt"]), nil
}

type route struct {
	Status struct {
		Ingress []struct {
			Host       string     `json:"host"`
			Conditions conditions `json:"conditions"`
		} `json:"ingress"`
	} `json:"status"`
}

// ConsoleURL returns the web console's address, or "" if no router has admitted its route.
func (c *Client) ConsoleURL(ctx context.Context) (string, error) {
	console, err := Get[route](ctx, c, "/apis/route.openshift.io/v1/namespaces/openshift-console/routes/console")
	if err != nil && !apierrors.IsNotFound(err) {
		return "", fmt.Errorf("read the console's route: %w", err)
	}
	for _, ingress := range console.Status.Ingress {
		if ingress.Host != "" && ingress.Conditions.isTrue("Admitted") {
			return (&url.URL{Scheme: "https", Host: ingress.Host}).String(), nil
		}
	}
	return "", nil
}
