package verify

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/upikit/upikit/internal/kube/kubetest"
	"github.com/upikit/upikit/report"
)

// runVerify runs the verification on a real API server, and does a controller's work whenever the progress shows
// that it is waiting for one. It interrupts the run at a note that contains stopAt.
func runVerify(t *testing.T, api *kubetest.Server, buildStatus, stopAt string, router func(w http.ResponseWriter, token string)) (report.Verification, error) {
	var namespace string
	var token atomic.Value
	balancer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.Host, ".apps.okd.test") {
			router(w, token.Load().(string))
		}
	}))
	defer balancer.Close()
	ctx, cancel := context.WithTimeout(t.Context(), kubetest.Timeout)
	defer cancel()
	readToken := func(path string) {
		if match := regexp.MustCompile(`echo (\w+)`).FindSubmatch(api.Do(t, http.MethodGet, path, "")); match != nil {
			token.Store(string(match[1]))
		}
	}
	progress := func(_, note string) {
		builds := "/apis/build.openshift.io/v1/namespaces/" + namespace
		switch words := strings.Fields(note); {
		case stopAt != "" && strings.Contains(note, stopAt):
			cancel()
		case strings.HasPrefix(note, "creating the namespace"):
			namespace = words[3]
		case strings.HasPrefix(note, "the service account"):
			api.Do(t, http.MethodPost, namespacesPath+"/"+namespace+"/serviceaccounts", `{"metadata":{"name":"`+words[3]+`"},"imagePullSecrets":[{"name":"x"}]}`)
		case note == "the build has not started yet":
			readToken(builds + "/buildconfigs/app")
			api.Do(t, http.MethodPost, builds+"/builds", `{"apiVersion":"build.openshift.io/v1","kind":"Build","metadata":{"name":"app-1"},"status":`+buildStatus+`}`)
		case note == "no pod is ready yet":
			deployment := "/apis/apps/v1/namespaces/" + namespace + "/deployments/app"
			readToken(deployment)
			api.Do(t, http.MethodPatch, deployment+"/status", `{"status":{"replicas":1,"readyReplicas":1,"availableReplicas":1}}`)
		}
	}
	result, err := Run(ctx, Cluster{api.Connect(t, api.Address()), "okd.test", netip.MustParseAddrPort(balancer.Listener.Addr().String()), progress})
	if !strings.Contains(string(api.Do(t, http.MethodGet, namespacesPath+"/"+namespace, "")), "Terminating") {
		t.Errorf("%s was not deleted", namespace)
	}
	return result, err
}

func TestVerify(t *testing.T) {
	var api kubetest.Server
	defer api.Close()
	api.Use(t).OpenShiftKinds(t)
	api.Namespace(t, "openshift")
	api.Do(t, http.MethodPost, strings.TrimSuffix(toolsPath, "/tools"), `{"apiVersion":"image.openshift.io/v1","kind":"ImageStream","metadata":{"name":"tools"},
		"spec":{"tags":[{"name":"latest","from":{"kind":"DockerImage","name":"release.test/tools"}}]}}`)
	app := func(w http.ResponseWriter, token string) { fmt.Fprintln(w, token) }

	if result, err := runVerify(t, &api, "", "", app); err != nil || !strings.Contains(result.Parts[1].Skipped, "ImageRegistry") {
		t.Errorf("without a registry: %+v, %v", result, err)
	}
	api.Do(t, http.MethodPost, "/apis/imageregistry.operator.openshift.io/v1/configs",
		`{"apiVersion":"imageregistry.operator.openshift.io/v1","kind":"Config","metadata":{"name":"cluster"},"spec":{"managementState":"Managed","replicas":1}}`)
	const complete = `{"phase":"Complete","outputDockerImageReference":"registry.test/app:latest"}`
	if result, err := runVerify(t, &api, complete, "", app); err != nil || len(result.Parts) != 5 || result.Parts[1].Skipped != "" {
		t.Errorf("with a registry: %+v, %v", result, err)
	}

	for _, c := range []struct {
		build, stopAt, want string
		router              func(http.ResponseWriter, string)
	}{
		{`{"phase":"Failed","message":"Failed to push."}`, "", "build: could not build the test app: the build status is Failed. Failed to push.", app},
		{complete, "no pod", "deploy: the test app did not start", app},
		{complete, "503", "its route did not respond", func(w http.ResponseWriter, _ string) { w.WriteHeader(http.StatusServiceUnavailable) }},
		{complete, "not from the test app", "its route did not respond", func(w http.ResponseWriter, _ string) { fmt.Fprintln(w, "It works!") }},
		{complete, "no router", "no router is responding", func(http.ResponseWriter, string) { panic(http.ErrAbortHandler) }},
	} {
		if _, err := runVerify(t, &api, c.build, c.stopAt, c.router); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
