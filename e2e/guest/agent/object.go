package main

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"
)

const (
	nodesPath     = "/api/v1/nodes"
	csrsPath      = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
	operatorsPath = "/apis/config.openshift.io/v1/clusteroperators"
	versionPath   = "/apis/config.openshift.io/v1/clusterversions/version"
	etcdPath      = "/apis/operator.openshift.io/v1/etcds/cluster"
)

func configMapsPath(namespace string) string {
	return "/api/v1/namespaces/" + namespace + "/configmaps"
}

// object is a Kubernetes object of any kind, with only the fields that the agent uses.
type object struct {
	APIVersion string            `json:"apiVersion,omitempty"`
	Kind       string            `json:"kind,omitempty"`
	Metadata   metadata          `json:"metadata,omitzero"`
	Data       map[string]string `json:"data,omitempty"`
	Spec       json.RawMessage   `json:"spec,omitempty"`
	Status     status            `json:"status,omitzero"`
}

type metadata struct {
	Name        string            `json:"name,omitempty"`
	Namespace   string            `json:"namespace,omitempty"`
	Version     string            `json:"resourceVersion,omitempty"`
	Generation  int               `json:"generation,omitempty"`
	Created     string            `json:"creationTimestamp,omitempty"`
	Owners      []owner           `json:"ownerReferences,omitempty"`
	Deleted     string            `json:"deletionTimestamp,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

type owner struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
}

type status struct {
	Phase            string         `json:"phase,omitempty"`
	Output           string         `json:"outputDockerImageReference,omitempty"`
	Observed         int            `json:"observedGeneration,omitempty"`
	Conditions       []condition    `json:"conditions,omitempty"`
	Certificate      []byte         `json:"certificate,omitempty"`
	Desired          version        `json:"desired,omitzero"`
	Capabilities     capabilities   `json:"capabilities,omitzero"`
	History          []update       `json:"history,omitempty"`
	VersionHash      string         `json:"versionHash,omitempty"`
	AvailableUpdates []version      `json:"availableUpdates,omitzero"`
	Versions         []version      `json:"versions,omitempty"`
	Ingress          []routeIngress `json:"ingress,omitempty"`
}

type version struct {
	Name    string `json:"name,omitempty"`
	Image   string `json:"image,omitempty"`
	Version string `json:"version"`
}

type routeIngress struct {
	Host       string      `json:"host"`
	RouterName string      `json:"routerName"`
	Conditions []condition `json:"conditions"`
}

type condition struct {
	Type    string    `json:"type"`
	Status  string    `json:"status"`
	Reason  string    `json:"reason,omitempty"`
	Message string    `json:"message,omitempty"`
	Since   time.Time `json:"lastTransitionTime,omitzero"`
}

func newCondition(kind string, isTrue bool, message string) condition {
	c := condition{Type: kind, Status: "False", Message: message, Since: now()}
	if isTrue {
		c.Status = "True"
	}
	return c
}

// because returns the condition with a reason.
func (c condition) because(reason string) condition {
	c.Reason = reason
	return c
}

// sameConditions reports whether two lists differ only in their times.
func sameConditions(a, b []condition) bool {
	return slices.EqualFunc(a, b, func(a, b condition) bool {
		a.Since = b.Since
		return a == b
	})
}

// keepTimes gives each condition whose status has not changed its earlier time.
func keepTimes(next, earlier []condition) {
	for i, c := range next {
		for _, old := range earlier {
			if old.Type == c.Type && old.Status == c.Status {
				next[i].Since = old.Since
			}
		}
	}
}

// now returns the current time in whole seconds, which is the precision that the API stores.
func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// condition returns the zero value if the object has no condition of that type.
func (o object) condition(kind string) condition {
	for _, c := range o.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return condition{}
}

func (o object) hasCondition(kind string) bool { return o.condition(kind).Status == "True" }

// reports is true if the object already has these conditions. It ignores the numbers in their messages.
func (o object) reports(wanted status) bool {
	return slices.EqualFunc(o.Status.Conditions, wanted.Conditions, func(a, b condition) bool {
		return a.Type == b.Type && a.Status == b.Status && withoutDigits(a.Message) == withoutDigits(b.Message)
	})
}

func (o object) json() []byte {
	data, _ := json.Marshal(o) // Encoding these fields cannot fail.
	return data
}

// setStatus replaces an object's status, which must fit its schema. A condition that does not change keeps its time.
// An operator keeps the version that it has reported, because only an upgrade changes that.
func (a *api) setStatus(path string, next status) error {
	current, err := get[object](a, path)
	if err != nil {
		return err
	}
	keepTimes(next.Conditions, current.Status.Conditions)
	if len(current.Status.Versions) > 0 {
		next.Versions = current.Status.Versions
	}
	current.Status = next
	_, err = a.call(http.MethodPut, path+"/status?fieldValidation=Strict", current.json())
	return err
}
