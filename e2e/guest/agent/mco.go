package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

const (
	machineConfigName           = "machine-config"
	machineConfigDeployments    = "/apis/apps/v1/namespaces/openshift-machine-config-operator/deployments"
	machineConfigDeploymentPath = machineConfigDeployments + "/machine-config-operator"
	requiredPoolLabel           = "operator.machineconfiguration.openshift.io/required-for-upgrade"
)

// machineConfigOperator stands in for the operator and for its render, node and drain controllers.
type machineConfigOperator struct {
	admin    *api
	log      unit
	topology string
	// notify tells a node's daemon that it has work.
	notify func(node)
}

// machineConfigDeployment returns the operator's Deployment. The cluster version operator gives the operator a new
// release by changing it. No controller runs its pod.
func machineConfigDeployment(release string) object {
	const spec = `{"selector": {"matchLabels": {"k8s-app": "machine-config-operator"}}, "template": {
		"metadata": {"labels": {"k8s-app": "machine-config-operator"}},
		"spec": {"containers": [{"name": "machine-config-operator", "image": "registry.rig.test/okd/scos-content:%[1]s",
			"env": [{"name": "RELEASE_VERSION", "value": %[1]q}]}]}}}`
	return object{Metadata: metadata{Name: "machine-config-operator"}, Spec: fmt.Appendf(nil, spec, release)}
}

// start creates the operator's Deployment and the two built-in pools, unless they exist.
func (m machineConfigOperator) start(installed string) error {
	const spec = `{"machineConfigSelector": {"matchLabels": {"machineconfiguration.openshift.io/role": %[1]q}},
		"nodeSelector": {"matchLabels": {"node-role.kubernetes.io/%[1]s": ""}}}`
	err := m.admin.create(machineConfigDeployments, machineConfigDeployment(installed))
	for _, name := range []string{string(master), string(worker)} {
		labels := map[string]string{"machineconfiguration.openshift.io/mco-built-in": "", "pools.operator.machineconfiguration.openshift.io/" + name: ""}
		if role(name) == master {
			labels[requiredPoolLabel] = ""
		}
		err = errors.Join(err, m.admin.create(poolsPath, object{APIVersion: machineConfigGroup, Kind: "MachineConfigPool",
			Metadata: metadata{Name: name, Labels: labels}, Spec: fmt.Appendf(nil, spec, name)}))
	}
	return err
}

// release returns the release that the operator belongs to.
func (m machineConfigOperator) release() (string, error) {
	deployment, err := get[object](m.admin, machineConfigDeploymentPath)
	if err != nil {
		return "", err
	}
	var spec struct {
		Template struct {
			Spec struct {
				Containers []struct{ Env []struct{ Value string } }
			}
		}
	}
	if err := json.Unmarshal(deployment.Spec, &spec); err != nil {
		return "", err
	}
	return spec.Template.Spec.Containers[0].Env[0].Value, nil
}

// sync runs one round of the operator and its controllers.
func (m machineConfigOperator) sync() error {
	release, err := m.release()
	if err != nil {
		return err
	}
	pools, err := get[struct{ Items []configPool }](m.admin, poolsPath)
	if err != nil {
		return err
	}
	nodes, err := get[struct{ Items []node }](m.admin, nodesPath)
	if err != nil {
		return err
	}
	members := assignNodes(pools.Items, nodes.Items)
	for _, p := range pools.Items {
		err = errors.Join(err, m.syncPool(p, members[p.Metadata.Name], release))
	}
	for _, n := range nodes.Items {
		err = errors.Join(err, m.syncDrain(n))
		if !n.done() {
			m.notify(n)
		}
	}
	return errors.Join(err, m.report(pools.Items, release))
}

// report writes the ClusterOperator. It reports the new release as soon as the master pool has it, even if other pools
// are still updating. Any degraded pool prevents that.
func (m machineConfigOperator) report(pools []configPool, release string) error {
	operator, err := get[object](m.admin, operatorsPath+"/"+machineConfigName)
	if hasStatus(err, http.StatusNotFound) || (err == nil && operator.version() == "") {
		return nil // The install has not started the operator yet.
	}
	if err != nil {
		return err
	}
	ready := true
	failure := ""
	for _, p := range pools {
		s := p.Status
		_, required := p.Metadata.Labels[requiredPoolLabel]
		updated := s.Configuration.Name == renderedName(p.Metadata.Name, release) && s.Ready == s.Machines
		switch {
		case s.Degraded > 0:
			failure = fmt.Sprintf("[context deadline exceeded, error MachineConfigPool %s is not ready, retrying. Status: (pool degraded: true total: %d, ready %d, updated: %d, unavailable: %d)]",
				p.Metadata.Name, s.Machines, s.Ready, s.Updated, s.Unavailable)
		case required && !updated && p.Spec.Paused:
			failure = fmt.Sprintf("required MachineConfigPool %s is paused and cannot sync until it is unpaused", p.Metadata.Name)
		case required && !updated:
			ready = false
		}
	}
	reported := operator.version()
	if ready && failure == "" {
		reported = release
	}
	return reportOperator(m.admin, operator, machineConfigConditions(pools, reported != release, release, failure), reported)
}

func machineConfigConditions(pools []configPool, upgrading bool, release, failure string) []condition {
	progressing := newCondition("Progressing", false, "Cluster version is "+release)
	if upgrading {
		progressing = newCondition("Progressing", true, "Working towards "+release)
	}
	degraded := newCondition("Degraded", false, "")
	if failure != "" {
		prefix := "Failed to resync " + release + " because: "
		progressing.Message = "Error while reconciling " + release
		if upgrading {
			prefix = "Unable to apply " + release + ": "
			progressing.Message = "Unable to apply " + release
		}
		degraded = newCondition("Degraded", true, prefix+"error during syncRequiredMachineConfigPools: "+failure).because("RequiredPoolsFailed")
	}
	upgradeable := newCondition("Upgradeable", true, "").because("AsExpected")
	for _, p := range pools {
		if p.Status.Degraded > 0 {
			upgradeable = newCondition("Upgradeable", false, "One or more machine config pools are degraded").because("DegradedPool")
		}
	}
	return []condition{newCondition("Available", true, ""), progressing, degraded, upgradeable}
}
