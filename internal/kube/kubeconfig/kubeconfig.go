// Package kubeconfig adapts the installer's kubeconfig for the people who use a cluster.
package kubeconfig

import (
	"bytes"
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/upikit/upikit/report"
)

// AdminContext is the installer's name for the context of system:admin.
const AdminContext = "admin"

// ForUser returns a kubeconfig for a person. With a valid via it needs no resolver, and with
// the ingress CA `oc login` trusts the OAuth server. The same input gives the same bytes.
func ForUser(admin []byte, via netip.Addr, ingressCA []byte) ([]byte, error) {
	file, cluster, err := Parse(admin)
	if err != nil {
		return nil, err
	}
	if via.IsValid() {
		server, err := url.Parse(cluster.Server)
		if err != nil || server.Hostname() == "" {
			return nil, Unusable("its server is not a URL")
		}
		cluster.TLSServerName = cmp.Or(cluster.TLSServerName, server.Hostname())
		server.Host = net.JoinHostPort(via.String(), cmp.Or(server.Port(), "443"))
		cluster.Server = server.String()
	}
	if ca := bytes.TrimSpace(ingressCA); !bytes.Contains(cluster.CertificateAuthorityData, ca) {
		cluster.CertificateAuthorityData = slices.Concat(ca, []byte("\n"), cluster.CertificateAuthorityData)
	}
	if name, entry := loginEntry(cluster); entry != nil {
		file.Clusters[name] = entry
	}
	return clientcmd.Write(*file)
}

// loginEntry returns the cluster under the API's own name, or nil if the cluster uses that name already.
//
// `oc login` ignores tls-server-name, so it must be given the name. It then takes the CAs from the
// entry with that server. The entry is called what oc would call it, so that oc adds no second one.
func loginEntry(cluster *clientcmdapi.Cluster) (string, *clientcmdapi.Cluster) {
	server, err := url.Parse(cluster.Server)
	if err != nil || cluster.TLSServerName == "" {
		return "", nil
	}
	server.Host = net.JoinHostPort(cluster.TLSServerName, cmp.Or(server.Port(), "443"))
	entry := &clientcmdapi.Cluster{Server: server.String(), CertificateAuthorityData: cluster.CertificateAuthorityData}
	return strings.ReplaceAll(server.Host, ".", "-"), entry
}

// WithLoginEntry adds the entry that `oc login` needs to a kubeconfig that a person has been using.
// It returns nil if there is nothing to add. Their logins and their current context stay as they are.
func WithLoginEntry(personal []byte) ([]byte, error) {
	file, err := load(personal)
	if err != nil {
		return nil, err
	}
	admin := file.Contexts[AdminContext]
	if admin == nil || file.Clusters[admin.Cluster] == nil {
		return nil, nil
	}
	name, entry := loginEntry(file.Clusters[admin.Cluster])
	if entry == nil || file.Clusters[name] != nil {
		return nil, nil
	}
	file.Clusters[name] = entry
	return clientcmd.Write(*file)
}

// AdminOnly returns the admin's part of a kubeconfig in which a person may have logged in as someone else.
func AdminOnly(personal []byte) ([]byte, error) {
	file, err := load(personal)
	if err != nil {
		return nil, err
	}
	if file.Contexts[AdminContext] == nil {
		return personal, nil // The person has renamed it, so their current context is the best choice.
	}
	file.CurrentContext = AdminContext
	if err := clientcmdapi.MinifyConfig(file); err != nil {
		return nil, Unusable(err.Error())
	}
	return clientcmd.Write(*file)
}

// Parse returns the file and, within it, the current context's cluster.
func Parse(data []byte) (*clientcmdapi.Config, *clientcmdapi.Cluster, error) {
	file, err := load(data)
	if err != nil {
		return nil, nil, err
	}
	current := file.Contexts[file.CurrentContext]
	if current == nil {
		return nil, nil, Unusable("it has no current context")
	}
	cluster := file.Clusters[current.Cluster]
	if cluster == nil || cluster.Server == "" {
		return nil, nil, Unusable("its current context names no server")
	}
	return file, cluster, nil
}

func load(data []byte) (*clientcmdapi.Config, error) {
	file, err := clientcmd.Load(data)
	if err != nil {
		// The parser's message can quote the file, and the file holds a key.
		return nil, Unusable("it is not valid kubeconfig YAML")
	}
	return file, nil
}

// Unusable returns the error for a kubeconfig that cannot be used for that reason.
func Unusable(reason string) error {
	return report.Errorf(report.KindConfig, "the kubeconfig cannot be used: %s", reason).
		WithRemedy("Use the auth/kubeconfig that was rendered with this cluster's Ignition files.")
}
