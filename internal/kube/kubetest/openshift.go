package kubetest

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

// Condition returns a condition of an operator or of the ClusterVersion, as JSON.
func Condition(kind, status, reason, message string, changed time.Time) string {
	return fmt.Sprintf(`{"type":%q,"status":%q,"reason":%q,"message":%q,"lastTransitionTime":%q}`,
		kind, status, reason, message, changed.UTC().Format(time.RFC3339))
}

// Object is an OpenShift object that a test has created. It is deleted when the test ends.
type Object struct {
	t      testing.TB
	server *Server
	path   string
}

// ClusterOperator creates a ClusterOperator with these conditions.
func (s *Server) ClusterOperator(t testing.TB, name string, conditions ...string) Object {
	t.Helper()
	operator := s.object(t, "config.openshift.io", "ClusterOperator", name, `{}`)
	operator.SetConditions(conditions...)
	return operator
}

// ClusterVersion creates the ClusterVersion, with the desired release 4.20.0 and these conditions.
func (s *Server) ClusterVersion(t testing.TB, conditions ...string) Object {
	t.Helper()
	version := s.object(t, "config.openshift.io", "ClusterVersion", "version", `{"clusterID":"6d1f1b0e-52a5-4c0b-9d0c-0d6b6f1c7a11"}`)
	version.SetStatus(`{"availableUpdates":[],"observedGeneration":1,"versionHash":"","desired":{"version":"4.20.0","image":"release.test/okd:4.20.0"}}`)
	version.SetConditions(conditions...)
	return version
}

// Etcd creates the etcd operator's config with these conditions.
func (s *Server) Etcd(t testing.TB, conditions ...string) Object {
	t.Helper()
	etcd := s.object(t, "operator.openshift.io", "Etcd", "cluster", `{"managementState":"Managed"}`)
	etcd.SetConditions(conditions...)
	return etcd
}

// Route creates a route that no router has admitted yet.
func (s *Server) Route(t testing.TB, namespace, name, host string) Object {
	t.Helper()
	s.Namespace(t, namespace)
	collection := "/apis/route.openshift.io/v1/namespaces/" + namespace + "/routes"
	s.Create(t, collection, name, fmt.Sprintf(`{"apiVersion":"route.openshift.io/v1","kind":"Route","metadata":{"name":%[1]q},
		"spec":{"host":%[2]q,"to":{"kind":"Service","name":%[1]q}}}`, name, host))
	return Object{t, s, collection + "/" + name}
}

func (s *Server) object(t testing.TB, group, kind, name, spec string) Object {
	t.Helper()
	collection := "/apis/" + group + "/v1/" + strings.ToLower(kind) + "s"
	s.Create(t, collection, name, fmt.Sprintf(`{"apiVersion":"%s/v1","kind":%q,"metadata":{"name":%q},"spec":%s}`, group, kind, name, spec))
	return Object{t, s, collection + "/" + name}
}

// SetStatus merges JSON into the object's status. An unknown field fails the test.
func (o Object) SetStatus(status string) {
	o.t.Helper()
	o.server.Do(o.t, http.MethodPatch, o.path+"/status?fieldValidation=Strict", `{"status":`+status+`}`)
}

// SetConditions replaces the object's conditions.
func (o Object) SetConditions(conditions ...string) {
	o.t.Helper()
	o.SetStatus(`{"conditions":[` + strings.Join(conditions, ",") + `]}`)
}

// SetAdmitted sets a route's Admitted condition for the host to "True" or "False".
func (o Object) SetAdmitted(host, status string) {
	o.t.Helper()
	o.SetStatus(fmt.Sprintf(`{"ingress":[{"host":%q,"routerName":"default","conditions":[%s]}]}`, host, Condition("Admitted", status, "", "", time.Now())))
}
