package kube_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"
	"testing"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/report"
)

const routeKind = "routes.route.openshift.io"

func TestRoutesMustRespond(t *testing.T) {
	const host = "login.apps.okd.test"
	api := shared.Use(t)
	var status, routeAPIStatus atomic.Int32
	router := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch code := int(status.Load()); {
		case r.TLS.ServerName != host || r.Host != host || r.URL.Path != "/healthz":
			w.WriteHeader(http.StatusNotFound)
		case code == 0:
			panic(http.ErrAbortHandler) // A load balancer with no backend closes the connection.
		default:
			w.WriteHeader(code)
		}
	}))
	defer router.Close()
	proxy := api.Proxy(t, func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if code := routeAPIStatus.Load(); code != 0 {
			w.WriteHeader(int(code))
			return
		}
		api.ServeHTTP(w, r)
	})
	client := api.Connect(t, proxy.Address())
	balancer := netip.MustParseAddrPort(router.Listener.Addr().String())
	wait := func(ctx context.Context, progress kube.Progress) error {
		return client.WaitRoutes(ctx, balancer, progress)
	}

	w := startWait(t, wait)
	w.waitForNote("the route API is not responding")
	w.cancelAndWantError(report.KindUnsettled, "waiting for the routes", "returned HTTP 404")

	api.DefineReal(t, routeKind)
	if err := client.CheckRoutes(t.Context(), balancer); err != nil {
		t.Errorf("a cluster without an OAuth server: %v", err)
	}

	route := api.Route(t, "openshift-authentication", "oauth-openshift", host)
	w = startWait(t, wait)
	w.waitForNote("no router has admitted the OAuth route")
	route.SetAdmitted(host, "True")
	w.waitForNote("closed the connection without a response")
	status.Store(http.StatusServiceUnavailable)
	w.waitForNote("returned HTTP 503")

	// kube-apiserver returns 503 for the route API until openshift-apiserver runs.
	routeAPIStatus.Store(http.StatusServiceUnavailable)
	w.waitForNote("the route API is not responding")
	status.Store(http.StatusOK)
	routeAPIStatus.Store(0)
	w.wantSuccess()
}

func TestConsoleURL(t *testing.T) {
	const host = "console.apps.okd.test"
	api := shared.Use(t)
	client := api.Connect(t, api.Address())
	wantURL := func(want string) {
		t.Helper()
		if got, err := client.ConsoleURL(t.Context()); got != want || err != nil {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	}
	wantURL("")
	api.DefineReal(t, routeKind)
	route := api.Route(t, "openshift-console", "console", host)
	route.SetAdmitted(host, "False")
	wantURL("")
	route.SetAdmitted(host, "True")
	wantURL("https://" + host)
}

func TestIngressCA(t *testing.T) {
	api := shared.Use(t)
	client := api.Connect(t, api.Address())
	_, err := client.IngressCA(t.Context())
	wantError(t, err, report.KindInstall, "default-ingress-cert")
	api.Namespace(t, "openshift-config-managed")
	api.Create(t, "/api/v1/namespaces/openshift-config-managed/configmaps", "default-ingress-cert",
		`{"metadata":{"name":"default-ingress-cert"},"data":{"ca-bundle.crt":"bundle"}}`)
	if ca, err := client.IngressCA(t.Context()); string(ca) != "bundle" || err != nil {
		t.Errorf("got %q, %v", ca, err)
	}
}
