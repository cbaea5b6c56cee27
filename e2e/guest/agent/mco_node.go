package main

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// The controllers and the daemons communicate through these annotations of a Node.
const (
	annotationPrefix     = "machineconfiguration.openshift.io/"
	currentConfig        = annotationPrefix + "currentConfig"
	desiredConfig        = annotationPrefix + "desiredConfig"
	daemonState          = annotationPrefix + "state"
	daemonReason         = annotationPrefix + "reason"
	desiredDrain         = annotationPrefix + "desiredDrain"
	lastAppliedDrain     = annotationPrefix + "lastAppliedDrain"
	postConfigAction     = annotationPrefix + "post-config-action"
	controlPlaneTopology = annotationPrefix + "controlPlaneTopology"

	stateWorking  = "Working"
	stateDone     = "Done"
	stateDegraded = "Degraded"

	singleReplica = "SingleReplica"
)

type node struct {
	Metadata metadata
	Spec     struct{ Unschedulable bool }
	Status   struct {
		Conditions []condition
		Addresses  []struct{ Type, Address string }
		NodeInfo   struct{ BootID string }
	}
}

func (n node) annotation(name string) string { return n.Metadata.Annotations[name] }

// done reports whether the node runs the config that it was given.
func (n node) done() bool {
	return n.annotation(daemonState) == stateDone && n.annotation(currentConfig) == n.annotation(desiredConfig)
}

// ready reports whether the node is Ready and not cordoned.
func (n node) ready() bool {
	isReady := func(c condition) bool { return c.Type == "Ready" && c.Status == "True" }
	return !n.Spec.Unschedulable && slices.ContainsFunc(n.Status.Conditions, isReady)
}

func annotate(a *api, n node, annotations map[string]string) error {
	return a.patch(nodesPath+"/"+n.Metadata.Name, object{Metadata: metadata{Annotations: annotations}})
}

// syncDrain drains or uncordons a node whose daemon has asked for that.
func (m machineConfigOperator) syncDrain(n node) error {
	request := n.annotation(desiredDrain)
	if request == n.annotation(lastAppliedDrain) {
		return nil
	}
	drain := strings.HasPrefix(request, "drain-")
	if n.Spec.Unschedulable != drain {
		err := m.admin.patch(nodesPath+"/"+n.Metadata.Name, object{Spec: fmt.Appendf(nil, `{"unschedulable": %t}`, drain)})
		if err != nil {
			return err
		}
	}
	if drain {
		empty, err := m.evictPods(n)
		if !empty || err != nil {
			return err
		}
	}
	return annotate(m.admin, n, map[string]string{lastAppliedDrain: request})
}

// evictPods asks the API to evict each pod of a node, except static pods and those of DaemonSets. It reports whether
// they were all gone already. The API refuses an eviction that a PodDisruptionBudget does not allow.
func (m machineConfigOperator) evictPods(n node) (empty bool, err error) {
	pods, err := m.admin.list("/api/v1/pods?fieldSelector=spec.nodeName%3D" + n.Metadata.Name)
	empty = true
	for _, pod := range pods {
		ignored := func(o owner) bool { return o.Kind == "DaemonSet" || o.Kind == "Node" }
		if slices.ContainsFunc(pod.Metadata.Owners, ignored) {
			continue
		}
		empty = false
		eviction := object{APIVersion: "policy/v1", Kind: "Eviction", Metadata: metadata{Name: pod.Metadata.Name}}
		path := "/api/v1/namespaces/" + pod.Metadata.Namespace + "/pods/" + pod.Metadata.Name + "/eviction"
		_, refusal := m.admin.call(http.MethodPost, path, eviction.json())
		if !hasStatus(refusal, http.StatusTooManyRequests) && !hasStatus(refusal, http.StatusNotFound) {
			err = errors.Join(err, refusal)
		}
	}
	return empty, err
}
