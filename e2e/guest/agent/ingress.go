package main

import (
	"fmt"
	"os"
)

func publishIngress(admin *api, c *cluster) error {
	bundle, err := os.ReadFile(c.tls("ingress.crt"))
	if err != nil {
		return err
	}
	return admin.create(configMapsPath("openshift-config-managed"), object{
		Metadata: metadata{Name: "default-ingress-cert"}, Data: map[string]string{"ca-bundle.crt": string(bundle)},
	})
}

func checkRoute(c *cluster, host string) error {
	bundle, err := os.ReadFile(c.tls("ingress.crt"))
	if err != nil {
		return err
	}
	route := api{"https://" + host + ".apps." + c.domain, httpsClient(bundle)}
	defer route.client.CloseIdleConnections()
	return route.probe("/healthz")
}

func admitConsoleRoute(admin *api, c *cluster) error {
	host := consoleHost + ".apps." + c.domain
	return admin.create("/apis/route.openshift.io/v1/namespaces/openshift-console/routes", object{
		APIVersion: "route.openshift.io/v1", Kind: "Route", Metadata: metadata{Name: "console"},
		Spec:   fmt.Appendf(nil, `{"host": %q, "to": {"kind": "Service", "name": "console"}, "tls": {"termination": "reencrypt"}}`, host),
		Status: status{Ingress: []routeIngress{{host, "default", []condition{newCondition("Admitted", true, "")}}}},
	})
}
