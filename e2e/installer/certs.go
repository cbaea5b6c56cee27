package main

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"net/netip"
	"time"
)

const (
	day      = 24 * time.Hour
	year     = 365 * day
	tenYears = 10 * year
)

// certSpec describes a key pair. One without a signer is a self-signed CA.
type certSpec struct {
	name    string
	subject pkix.Name
	signer  string
	life    time.Duration
	usage   []x509.ExtKeyUsage
	hosts   []string
	ips     []net.IP
	chained bool // its file contains the CA after the leaf certificate
	hidden  bool // it has no files in tls/
}

// manifestCerts returns the certificates that `create manifests` needs.
func manifestCerts(c *config) []certSpec {
	return []certSpec{
		{name: "root-ca", subject: caSubject("root-ca"), life: tenYears, hidden: true},
		{
			name: "machine-config-server", subject: pkix.Name{CommonName: "system:machine-config-server"}, signer: "root-ca", life: tenYears,
			usage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, hosts: []string{"api-int." + c.domain()},
		},
	}
}

// allCerts returns all certificates. Each signer comes before the certificates that it signs.
func allCerts(c *config) []certSpec {
	server := []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	client := []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	both := []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	apiserver := subject("system:kube-apiserver", "kube-master")
	apiProxy := subject("system:kube-apiserver-proxy", "kube-master")
	admin := subject("system:admin", "system:masters")
	bootstrapper := subject("system:serviceaccount:openshift-machine-config-operator:node-bootstrapper",
		"system:serviceaccounts:openshift-machine-config-operator", "system:serviceaccounts")
	var services []string
	for _, name := range []string{"kubernetes", "openshift"} {
		services = append(services, name, name+".default", name+".default.svc", name+".default.svc.cluster.local")
	}
	serviceIP := netip.MustParsePrefix(c.Networking.ServiceNetwork[0]).Addr().Next()

	ca := func(name string, life time.Duration) certSpec {
		return certSpec{name: name, subject: caSubject(name), life: life}
	}
	serving := func(name, signer string, hosts []string, ips ...net.IP) certSpec {
		return certSpec{name: name, subject: apiserver, signer: signer, life: day, usage: server, hosts: hosts, ips: ips, chained: true}
	}
	return append(manifestCerts(c),
		ca("kube-apiserver-lb-signer", tenYears),
		ca("kube-apiserver-localhost-signer", tenYears),
		ca("kube-apiserver-service-network-signer", tenYears),
		ca("kube-apiserver-to-kubelet-signer", year),
		ca("kube-control-plane-signer", year),
		ca("kubelet-signer", day),
		ca("aggregator-signer", day),
		certSpec{name: "aggregator-ca", subject: pkix.Name{CommonName: "aggregator", OrganizationalUnit: []string{"bootkube"}}, life: day},
		certSpec{name: "admin-kubeconfig-signer", subject: caSubject("admin-kubeconfig-signer"), life: tenYears, hidden: true},
		certSpec{name: "kubelet-bootstrap-kubeconfig-signer", subject: caSubject("kubelet-bootstrap-kubeconfig-signer"), life: tenYears, hidden: true},
		serving("kube-apiserver-lb-server", "kube-apiserver-lb-signer", []string{"api." + c.domain()}),
		serving("kube-apiserver-internal-lb-server", "kube-apiserver-lb-signer", []string{"api-int." + c.domain()}),
		serving("kube-apiserver-localhost-server", "kube-apiserver-localhost-signer", []string{"localhost"}, net.IPv4(127, 0, 0, 1), net.IPv6loopback),
		serving("kube-apiserver-service-network-server", "kube-apiserver-service-network-signer", services, serviceIP.AsSlice()),
		certSpec{name: "journal-gatewayd", subject: subject("journal-gatewayd", "OpenShift Bootstrap"), signer: "root-ca", life: tenYears, usage: both},
		certSpec{name: "kubelet-client", subject: bootstrapper, signer: "kubelet-bootstrap-kubeconfig-signer", life: tenYears, usage: client},
		certSpec{name: "admin", subject: admin, signer: "admin-kubeconfig-signer", life: tenYears, usage: both, hidden: true},
		certSpec{name: "kube-apiserver-to-kubelet-client", subject: apiserver, signer: "kube-apiserver-to-kubelet-signer", life: year, usage: client},
		certSpec{name: "kube-control-plane-kube-controller-manager-client", subject: admin, signer: "kube-control-plane-signer", life: year, usage: client},
		certSpec{name: "kube-control-plane-kube-scheduler-client", subject: admin, signer: "kube-control-plane-signer", life: year, usage: client},
		certSpec{name: "aggregator-client", subject: apiProxy, signer: "aggregator-signer", life: day, usage: client},
		certSpec{name: "apiserver-proxy", subject: apiProxy, signer: "aggregator-ca", life: day, usage: client},
	)
}

// bundles maps the NAME of each tls/NAME-ca-bundle.crt to the CAs in that file.
func bundles() map[string][]string {
	const lb, localhost, service = "kube-apiserver-lb-signer", "kube-apiserver-localhost-signer", "kube-apiserver-service-network-signer"
	return map[string][]string{
		"admin-kubeconfig":               {"admin-kubeconfig-signer"},
		"aggregator":                     {"aggregator-signer"},
		"kube-apiserver-lb":              {lb},
		"kube-apiserver-localhost":       {localhost},
		"kube-apiserver-service-network": {service},
		"kube-apiserver-to-kubelet":      {"kube-apiserver-to-kubelet-signer"},
		"kubelet-bootstrap-kubeconfig":   {"kubelet-bootstrap-kubeconfig-signer"},
		"kubelet-client":                 {"kubelet-signer"},
		"kubelet-serving":                {"kubelet-signer"},
		"kube-apiserver-complete-server": {localhost, service, lb},
		"kube-apiserver-complete-client": {
			"admin-kubeconfig-signer", "kubelet-signer", "kube-control-plane-signer",
			"kube-apiserver-to-kubelet-signer", "kubelet-bootstrap-kubeconfig-signer",
		},
		"kube-control-plane": {"kube-control-plane-signer", lb, localhost, service},
	}
}

func caSubject(name string) pkix.Name {
	return pkix.Name{CommonName: name, OrganizationalUnit: []string{"openshift"}}
}

func subject(name string, groups ...string) pkix.Name {
	return pkix.Name{CommonName: name, Organization: groups}
}
