package waits

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"github.com/upikit/upikit/internal/kube"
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
		if err != nil {
			t.Fatal(err)
		}
		if got, err := consoleURL(t.Context(), Client{client}, known); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", name, got, err, c.want)
		}
		api.Close()
	}
}
