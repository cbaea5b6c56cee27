package main

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// flappingOperator rolls out once more after the cluster has reported that the install is complete.
	flappingOperator = "kube-apiserver"
	apiServerRollout = 3 * time.Second
)

// phase is the state that an operator reports.
type phase int

const (
	// down is unavailable, progressing and degraded.
	down phase = iota
	// unavailable is also progressing, but not yet degraded.
	unavailable
	// degraded is still available.
	degraded
	rolling
	settled
)

// operators simulates the cluster version operator and a dozen of those that it starts.
type operators struct {
	log     unit
	admin   *api
	cluster *cluster
}

// runOperators installs the cluster. After a restart it continues from the state in the API.
func runOperators(j *journal, admin *api, c *cluster) {
	o := operators{j.unit("cluster-version-operator"), admin, c}
	var current object
	o.log.until("the ClusterVersion", func() (err error) {
		current, err = get[object](admin, versionPath)
		return err
	})
	olmStarted := startOLM(j.unit("olm-operator"), admin, c)
	go runMachineConfigOperator(j.unit("machine-config-operator"), admin, c)
	if !current.hasCondition("Available") {
		o.install(j, olmStarted)
		go o.flap()
	} else {
		// The node may have stopped during a rollout.
		o.set(flappingOperator, settled, "")
		o.set("openshift-apiserver", settled, "")
	}
	go o.log.untilEvery(10*time.Second, "the release's ConfigMaps", o.createReleaseConfig)
	o.reconcile()
}

// createReleaseConfig creates the ConfigMaps that an upgrade needs, unless they exist.
func (o operators) createReleaseConfig() error {
	if o.admin.probe(configMapsPath(managedNamespace)+"/"+verificationName) == nil {
		return nil
	}
	if err := createGates(o.admin, o.cluster.version); err != nil {
		return err
	}
	return createVerification(o.admin, guestSite())
}

func (o operators) flap() {
	time.Sleep(3 * time.Second)
	o.set(flappingOperator, rolling, "NodeInstallerProgressing: 1 node is at revision 6; 0 nodes have achieved new revision 7")
	time.Sleep(apiServerRollout)
	o.set(flappingOperator, settled, "")
}

func (o operators) install(j *journal, olmStarted <-chan struct{}) {
	early := []string{"network", "dns", "machine-approver"}
	late := []string{"etcd", flappingOperator, "kube-controller-manager", "kube-scheduler", "machine-config", "openshift-apiserver"}
	// These operators start last, and follow a configuration that a user can change while the install is running.
	configured := []string{"ingress", "authentication"}
	if o.cluster.capabilities.includes("Console") {
		configured = append(configured, "console")
	}
	if o.cluster.capabilities.includes("ImageRegistry") {
		configured = append(configured, registryOperator)
	}
	names := slices.Concat(early, late, configured)
	done := 0
	started := now()
	count := func() {
		done++
		o.reportInstall(started, done, len(names))
	}

	o.reportInstall(started, 0, len(names))
	// `oc adm upgrade status` counts only the operators that have such an annotation.
	ofRelease := map[string]string{"include.release.openshift.io/self-managed-high-availability": "true"}
	// As in a real cluster, an operator has no conditions until it has started.
	for _, name := range names {
		o.log.until("the operator "+name, func() error {
			return o.admin.create(operatorsPath, object{APIVersion: "config.openshift.io/v1", Kind: "ClusterOperator",
				Metadata: metadata{Name: name, Annotations: ofRelease}, Spec: []byte("{}")})
		})
	}
	for _, name := range early {
		o.set(name, settled, "")
		count()
	}
	if o.cluster.inPlace {
		reportEtcdRunning(j.unit("etcd-operator"), o.admin)
	} else {
		removeBootstrapMember(j.unit("etcd-operator"), o.admin)
	}
	o.log.until("the ingress controller", func() error {
		_, err := o.syncIngress()
		return err
	})
	for _, name := range late {
		time.Sleep(500 * time.Millisecond)
		o.set(name, settled, "")
		count()
	}
	<-olmStarted
	o.createRoutes()
	o.awaitAvailable(configured, count)
	o.log.printf("Cluster version is %s", o.cluster.version)
}

func (o operators) createRoutes() {
	apps := ".apps." + o.cluster.domain
	o.log.until("the OAuth route", func() error {
		return createRoute(o.admin, "openshift-authentication", oauthHost, oauthHost+apps, "passthrough")
	})
	if o.cluster.capabilities.includes("Console") {
		o.log.until("the console's route", func() error {
			return createRoute(o.admin, "openshift-console", "console", consoleHost+apps, "reencrypt")
		})
	}
}

// awaitAvailable runs the named operators, and calls count when each is first available. During an install, the real
// cluster version operator also accepts an operator that is progressing or degraded.
func (o operators) awaitAvailable(names []string, count func()) {
	o.log.until("the last operators", func() error {
		all, err := o.admin.list(operatorsPath)
		if err != nil {
			return err
		}
		for _, operator := range all {
			i := slices.Index(names, operator.Metadata.Name)
			if i >= 0 && operator.hasCondition("Available") {
				names = slices.Delete(names, i, i+1)
				count()
			}
		}
		if len(names) == 0 {
			return nil
		}
		return errors.Join(fmt.Errorf("not available: %v", names), o.rollOutChanges(all))
	})
}

func (o operators) set(name string, p phase, message string) {
	o.log.until("the operator "+name, func() error { return o.admin.setStatus(operatorsPath+"/"+name, o.status(p, message)) })
}

func (o operators) status(p phase, message string) status {
	s := status{Conditions: []condition{
		newCondition("Available", p >= degraded, message),
		newCondition("Progressing", p != settled && p != degraded, message),
		newCondition("Degraded", p == down || p == degraded, message),
	}}
	if p >= degraded {
		s.Versions = []version{{Name: "operator", Version: o.cluster.version}}
	}
	return s
}
