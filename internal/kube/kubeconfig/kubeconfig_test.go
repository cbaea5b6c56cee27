package kubeconfig_test

import (
	"bytes"
	"net/netip"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/upikit/upikit/internal/kube/kubeconfig"
)

const (
	byName    = "https://api.okd.test:6443"
	loginName = "api-okd-test:6443"

	fromInstaller = `
clusters: [{name: okd, cluster: {server: "` + byName + `", certificate-authority-data: QVBJ}}]
contexts: [{name: admin, context: {cluster: okd, user: admin}}]
current-context: admin
users: [{name: admin, user: {client-certificate-data: Q0VSVA==, client-key-data: S0VZ}}]`

	// This kubeconfig has no cluster entry that uses the API host name, and its owner has logged in with a token.
	inUse = `
clusters: [{name: okd, cluster: {server: "https://192.0.2.99:6443", tls-server-name: api.okd.test, certificate-authority-data: QVBJ}}]
contexts: [{name: admin, context: {cluster: okd, user: admin}}, {name: dev, context: {cluster: okd, user: dev}}]
current-context: dev
users: [{name: admin, user: {client-certificate-data: Q0VSVA==, client-key-data: S0VZ}}, {name: dev, user: {token: secret}}]`
)

func load(t *testing.T, data []byte, err error) *clientcmdapi.Config {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	file, err := clientcmd.Load(data)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestForUserHasAnEntryForLogin(t *testing.T) {
	data, err := kubeconfig.ForUser([]byte(fromInstaller), netip.MustParseAddr("192.0.2.99"), []byte("INGRESS"))
	file := load(t, data, err)
	entry := file.Clusters[loginName]
	if entry == nil || entry.Server != byName || entry.TLSServerName != "" || string(entry.CertificateAuthorityData) != "INGRESS\nAPI" {
		t.Errorf("the entry for oc login is %+v", entry)
	}
	if server := file.Clusters[file.Contexts[file.CurrentContext].Cluster].Server; server != "https://192.0.2.99:6443" {
		t.Errorf("the admin context uses the server %s", server)
	}
}

func TestWithLoginEntryKeepsExistingLogins(t *testing.T) {
	data, err := kubeconfig.WithLoginEntry([]byte(inUse))
	file := load(t, data, err)
	if entry := file.Clusters[loginName]; entry == nil || entry.Server != byName {
		t.Errorf("the entry for oc login is %+v", entry)
	}
	if file.CurrentContext != "dev" || file.AuthInfos["dev"].Token != "secret" {
		t.Errorf("the login is lost:\n%s", data)
	}
	if again, err := kubeconfig.WithLoginEntry(data); again != nil || err != nil {
		t.Errorf("a second call returned %q, %v", again, err)
	}
}

func TestAdminOnlyLeavesOutOtherLogins(t *testing.T) {
	data, err := kubeconfig.AdminOnly([]byte(inUse))
	file := load(t, data, err)
	if file.CurrentContext != "admin" || string(file.AuthInfos["admin"].ClientKeyData) != "KEY" || bytes.Contains(data, []byte("secret")) {
		t.Errorf("got:\n%s", data)
	}
}
