package steps

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/state"
)

const kubeconfigFormat = `{clusters: [{name: okd, cluster: {server: %q, %s}}],
  contexts: [{name: admin, context: {cluster: okd, user: admin}}], users: [{name: admin, user: {}}], current-context: admin}`

func TestAKnownConsoleURLIsNeverLost(t *testing.T) {
	const known = "https://console.apps.okd.test"
	const moved = `{"status": {"ingress": [{"host": "moved.okd.test", "conditions": [{"type": "Admitted", "status": "True"}]}]}}`
	for name, c := range map[string]struct {
		status      int
		route, want string
	}{
		"the route API is down":       {http.StatusServiceUnavailable, "", known},
		"the route API is not served": {http.StatusNotFound, "", known},
		"the route is not admitted":   {http.StatusOK, "{}", known},
		"the route has a new name":    {http.StatusOK, moved, "https://moved.okd.test"},
	} {
		api := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.route)
		}))
		client, err := kube.Connect(fmt.Appendf(nil, kubeconfigFormat, api.URL, "insecure-skip-tls-verify: true"), netip.MustParseAddr("127.0.0.1"))
		must(t, err)
		if got, err := consoleURL(t.Context(), client, known); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", name, got, err, c.want)
		}
		api.Close()
	}
}

func TestEnableLoginUpdatesAnOlderKubeconfig(t *testing.T) {
	cluster := state.View(state.Paths(t.TempDir()), state.New())
	older := fmt.Appendf(nil, kubeconfigFormat, "https://192.0.2.99:6443", "tls-server-name: api.okd.test")
	must(t, os.MkdirAll(cluster.Access(), 0o700))
	must(t, os.WriteFile(cluster.Kubeconfig(), older, 0o600))
	must(t, os.Chmod(cluster.Kubeconfig(), 0o640))

	EnableLogin(cluster)
	updated, err := os.ReadFile(cluster.Kubeconfig())
	must(t, err)
	info, err := os.Stat(cluster.Kubeconfig())
	must(t, err)
	if !strings.Contains(string(updated), "server: https://api.okd.test:6443") || info.Mode().Perm() != 0o640 {
		t.Errorf("the file has mode %v, and holds:\n%s", info.Mode(), updated)
	}
}
