package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"time"
)

// makeIngressCertificate adds the routers' wildcard certificate, followed by its
// CA, to the cluster's files. As in a real cluster, no installer's CA vouches for it.
func makeIngressCertificate(c *cluster) error {
	now, wildcard := time.Now(), "*.apps."+c.domain
	ca := &x509.Certificate{
		Subject:   pkix.Name{CommonName: fmt.Sprintf("ingress-operator@%d", now.Unix())},
		NotBefore: now.Add(-time.Minute), NotAfter: now.AddDate(2, 0, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: wildcard}, DNSNames: []string{wildcard},
		NotBefore: ca.NotBefore, NotAfter: ca.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	caKey, caErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(caErr, keyErr); err != nil {
		return err
	}
	caDER, caErr := x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)
	leafDER, leafErr := x509.CreateCertificate(rand.Reader, leaf, ca, key.Public(), caKey)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	if err := errors.Join(caErr, leafErr, keyErr); err != nil {
		return err
	}
	encode := func(kind string, der []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}) }
	return errors.Join(
		os.WriteFile(c.tls("ingress.crt"), append(encode("CERTIFICATE", leafDER), encode("CERTIFICATE", caDER)...), 0o600),
		os.WriteFile(c.tls("ingress.key"), encode("PRIVATE KEY", keyDER), 0o600),
	)
}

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
