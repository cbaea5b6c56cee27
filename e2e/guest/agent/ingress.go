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

// createRoute creates one of the cluster's own routes, and admits it.
func createRoute(admin *api, namespace, name, host, termination string) error {
	collection := "/apis/route.openshift.io/v1/namespaces/" + namespace + "/routes"
	err := admin.create(collection, object{
		APIVersion: "route.openshift.io/v1", Kind: "Route", Metadata: metadata{Name: name},
		Spec: fmt.Appendf(nil, `{"host": %q, "to": {"kind": "Service", "name": %q}, "tls": {"termination": %q}}`, host, name, termination),
	})
	if err != nil {
		return err
	}
	return admitRoute(admin, collection+"/"+name, host)
}

func admitRoute(admin *api, path, host string) error {
	return admin.setStatus(path, status{Ingress: []routeIngress{{host, "default", []condition{newCondition("Admitted", true, "")}}}})
}
