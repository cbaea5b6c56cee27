package kube

import (
	"bytes"
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"slices"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/upikit/upikit/report"
)

// UserKubeconfig adapts the installer's kubeconfig for a person. With a valid via it
// needs no resolver, and with the ingress CA `oc login` trusts the login server.
// The same input gives the same bytes.
func UserKubeconfig(admin []byte, via netip.Addr, ingressCA []byte) ([]byte, error) {
	file, cluster, err := parseKubeconfig(admin)
	if err != nil {
		return nil, err
	}
	if via.IsValid() {
		server, err := url.Parse(cluster.Server)
		if err != nil || server.Hostname() == "" {
			return nil, badKubeconfig("its server is not a URL")
		}
		cluster.TLSServerName = cmp.Or(cluster.TLSServerName, server.Hostname())
		server.Host = net.JoinHostPort(via.String(), cmp.Or(server.Port(), "443"))
		cluster.Server = server.String()
	}
	if ca := bytes.TrimSpace(ingressCA); !bytes.Contains(cluster.CertificateAuthorityData, ca) {
		cluster.CertificateAuthorityData = slices.Concat(ca, []byte("\n"), cluster.CertificateAuthorityData)
	}
	return clientcmd.Write(*file)
}

// parseKubeconfig returns the file and, within it, the current context's cluster.
func parseKubeconfig(data []byte) (*clientcmdapi.Config, *clientcmdapi.Cluster, error) {
	file, err := clientcmd.Load(data)
	if err != nil {
		// The parser's message can quote the file, and the file holds a key.
		return nil, nil, badKubeconfig("it is not valid kubeconfig YAML")
	}
	current := file.Contexts[file.CurrentContext]
	if current == nil {
		return nil, nil, badKubeconfig("it has no current context")
	}
	cluster := file.Clusters[current.Cluster]
	if cluster == nil || cluster.Server == "" {
		return nil, nil, badKubeconfig("its current context names no server")
	}
	return file, cluster, nil
}

func badKubeconfig(why string) error {
	return report.Errorf(report.KindConfig, "the kubeconfig cannot be used: %s", why).
		WithRemedy("Use the auth/kubeconfig that was rendered with this cluster's Ignition files.")
}
