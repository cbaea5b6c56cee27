package kube_test

import (
	"bytes"
	"net/netip"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/kubeconfig"
	"github.com/upikit/upikit/internal/kube/kubetest"
	"github.com/upikit/upikit/report"
)

func TestUserKubeconfigNeedsNoResolver(t *testing.T) {
	api := shared.Use(t)
	admin := api.Kubeconfig(t, api.Address())
	via := netip.MustParseAddr("127.0.0.1")
	user, err := kubeconfig.ForUser(admin, via, []byte("# ingress"))
	if err != nil {
		t.Fatal(err)
	}
	for _, input := range [][]byte{admin, user} {
		if again, err := kubeconfig.ForUser(input, via, []byte("# ingress")); err != nil || !bytes.Equal(again, user) {
			t.Errorf("a second call returned different bytes or failed: %v", err)
		}
	}
	file, err := clientcmd.Load(user)
	if err != nil {
		t.Fatal(err)
	}
	cluster := file.Clusters["okd"]
	hasIngressCA := bytes.HasPrefix(cluster.CertificateAuthorityData, []byte("# ingress\n-----BEGIN"))
	if cluster.Server != "https://"+api.Address() || cluster.TLSServerName != kubetest.APIName || !hasIngressCA {
		t.Errorf("got server %s, name %s and CA %.30q", cluster.Server, cluster.TLSServerName, cluster.CertificateAuthorityData)
	}
	client, err := kube.Connect(user, netip.Addr{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.Snapshot(t.Context(), time.Time{}); err != nil {
		t.Error(err)
	}
}

func TestViaIgnoresAProxy(t *testing.T) {
	api := shared.Use(t)
	notAProxy := api.Proxy(t, nil).Address()
	admin := bytes.Replace(api.Kubeconfig(t, api.Address()), []byte("    server:"), []byte("    proxy-url: http://"+notAProxy+"\n    server:"), 1)
	for via, reaches := range map[netip.Addr]bool{{}: false, netip.MustParseAddr("127.0.0.1"): true} {
		client, err := kube.Connect(admin, via)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := client.Snapshot(t.Context(), time.Time{}); (err == nil) != reaches {
			t.Errorf("via %v: got %v", via, err)
		}
	}
}

func TestBadKubeconfig(t *testing.T) {
	const head = "current-context: a\ncontexts: [{name: a, context: {cluster: c, user: u}}]\n"
	for input, want := range map[string]string{
		"":               "no current context",
		"users: *SECRET": "not valid kubeconfig YAML",
		"kind: SECRET":   "not valid kubeconfig YAML",
		head:             "does not specify a server",
		head + "clusters: [{name: c, cluster: {server: 'https://a', certificate-authority-data: AAAA}}]": "root certificates",
	} {
		_, err := kube.Connect([]byte(input), netip.Addr{})
		wantError(t, err, report.KindConfig, want)
		if strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q quotes the file", err)
		}
	}
}
