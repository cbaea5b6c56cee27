package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
)

// pageAnnotation stores the response of the app behind an admitted route, because the rig runs no pod for the app.
const pageAnnotation = "rig.test/page"

// app simulates OpenShift's controllers for the objects named app in one of `upikit verify`'s namespaces.
type app struct {
	*api
	namespace string
}

func runApps(admin *api) {
	namespaces, _ := admin.list("/api/v1/namespaces?labelSelector=upikit.io/verify")
	for _, namespace := range namespaces {
		a := app{admin, namespace.Metadata.Name}
		if namespace.Metadata.Deleted != "" {
			a.finalize()
		} else if page := a.run(a.build()); page != "" {
			a.admit(page)
		}
	}
}

func (a app) path(group, rest string) string {
	return group + "/namespaces/" + a.namespace + "/" + rest
}

func (a app) image() string {
	return "image-registry.openshift-image-registry.svc:5000/" + a.namespace + "/app:latest"
}

func echoed(text []byte) string {
	if match := regexp.MustCompile(`echo (\w+)`).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

// build simulates a build. It returns the text that the built image serves, or "" if there is no image.
func (a app) build() string {
	const group = "/apis/build.openshift.io/v1"
	config, err := get[object](a.api, a.path(group, "buildconfigs/app"))
	if err != nil {
		for _, name := range []string{"builder", "default"} {
			_ = a.createJSON(a.path("/api/v1", "serviceaccounts"), fmt.Appendf(nil, `{"metadata": {"name": %[1]q}, "imagePullSecrets": [{"name": "%[1]s-dockercfg"}]}`, name))
		}
		return ""
	}
	if a.probe(a.path("/apis/image.openshift.io/v1", "imagestreams/app")) != nil {
		return ""
	}
	_ = a.create(a.path(group, "builds"), object{APIVersion: "build.openshift.io/v1", Kind: "Build",
		Metadata: metadata{Name: "app-1"}, Status: status{Phase: "Complete", Output: a.image()}})
	return echoed(config.Spec)
}

// run marks the deployment as available, and returns the text that it serves.
func (a app) run(built string) string {
	path := a.path("/apis/apps/v1", "deployments/app")
	deployment, err := get[object](a.api, path)
	if err != nil {
		return ""
	}
	_, _ = a.call(http.MethodPatch, path+"/status", []byte(`{"status": {"replicas": 1, "readyReplicas": 1, "availableReplicas": 1}}`))
	if bytes.Contains(deployment.Spec, []byte(a.image())) {
		return built
	}
	return echoed(deployment.Spec)
}

func (a app) admit(page string) {
	path := a.path("/apis/route.openshift.io/v1", "routes/app")
	route, err := get[object](a.api, path)
	var spec struct {
		Host string
		To   metadata
	}
	if err != nil || json.Unmarshal(route.Spec, &spec) != nil || a.probe(a.path("/api/v1", "services/"+spec.To.Name)) != nil {
		return
	}
	if route.Metadata.Annotations[pageAnnotation] == "" && admitRoute(a.api, path, spec.Host) == nil {
		_ = a.patch(path, object{Metadata: metadata{Annotations: map[string]string{pageAnnotation: page}}})
	}
}

// finalize stands in for the namespace controller. The real one watches every kind, which is too slow on an emulated
// CPU.
func (a app) finalize() {
	_, _ = a.call(http.MethodDelete, a.path("/apis/route.openshift.io/v1", "routes"), nil)
	_, _ = a.call(http.MethodPut, a.path("/api/v1", "finalize"), object{Metadata: metadata{Name: a.namespace}}.json())
}
