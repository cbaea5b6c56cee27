package main

import (
	"fmt"
	"slices"
	"time"
)

// flapper rolls out once more after the cluster has been called complete.
const flapper = "kube-apiserver"

type phase int

const (
	installing phase = iota
	degraded
	rolling
	settled
)

// operators plays the cluster version operator and a dozen of those that it starts.
type operators struct {
	log     unit
	admin   *api
	cluster *cluster
}

// runOperators installs the cluster. After a restart it goes on from what the API holds.
func runOperators(j *journal, admin *api, c *cluster) {
	o := operators{j.unit("cluster-version-operator"), admin, c}
	var current object
	o.log.until("the ClusterVersion", func() (err error) {
		current, err = get[object](admin, versionPath)
		return err
	})
	if !current.is("Available") {
		o.install(j)
		time.Sleep(3 * time.Second)
		o.set(flapper, rolling, "NodeInstallerProgressing: 1 node is at revision 6; 0 nodes have achieved new revision 7")
		time.Sleep(3 * time.Second)
	}
	o.set(flapper, settled, "")
	o.followConfigs()
}

func (o operators) install(j *journal) {
	early := []string{"network", "dns", "machine-approver"}
	late := []string{"etcd", flapper, "kube-controller-manager", "kube-scheduler", "machine-config", "openshift-apiserver", registryOperator}
	routed := []struct{ name, host string }{{"ingress", canaryHost}, {"authentication", oauthHost}, {"console", consoleHost}}
	names := slices.Concat(early, late)
	for _, r := range routed {
		names = append(names, r.name)
	}
	done := 0
	settle := func(name string) {
		o.set(name, settled, "")
		done++
		o.setVersion(done, len(names))
	}

	o.setVersion(0, len(names))
	for _, name := range names {
		o.log.until("the operator "+name, func() error {
			return o.admin.create(operatorsPath, object{APIVersion: "config.openshift.io/v1", Kind: "ClusterOperator",
				Metadata: metadata{Name: name}, Status: o.status(installing, "Installing "+o.cluster.version)})
		})
	}
	for _, name := range early {
		settle(name)
	}
	removeBootstrapMember(j.unit("etcd-operator"), o.admin)
	for _, name := range late {
		time.Sleep(500 * time.Millisecond)
		settle(name)
	}
	o.log.until("the ingress CA", func() error { return publishIngress(o.admin, o.cluster) })
	for _, r := range routed {
		o.awaitRoute(r.name, r.host)
		if r.host == consoleHost {
			o.log.until("the console's route", func() error { return admitConsoleRoute(o.admin, o.cluster) })
		}
		settle(r.name)
	}
	o.log.printf("Cluster version is %s", o.cluster.version)
}

// awaitRoute keeps an operator degraded until its route answers through DNS and the balancer.
func (o operators) awaitRoute(name, host string) {
	last := ""
	o.log.until("the route of "+name, func() error {
		err := checkRoute(o.cluster, host)
		if err != nil && withoutPorts(err) != last {
			last = withoutPorts(err)
			o.set(name, degraded, "RouteHealthAvailable: failed to GET route: "+err.Error())
		}
		return err
	})
}

func (o operators) set(name string, p phase, message string) {
	o.log.until("the operator "+name, func() error { return o.admin.setStatus(operatorsPath+"/"+name, o.status(p, message)) })
}

func (o operators) status(p phase, message string) status {
	s := status{Conditions: []condition{
		newCondition("Available", p >= rolling, message),
		newCondition("Progressing", p != settled, message),
		newCondition("Degraded", p == degraded, message),
	}}
	if p >= rolling {
		s.Versions = []version{{Name: "operator", Version: o.cluster.version}}
	}
	return s
}

func (o operators) setVersion(done, total int) {
	name, complete := o.cluster.version, done == total
	state, available := "Partial", ""
	progress := fmt.Sprintf("Working towards %s: %d of %d done (%d%% complete)", name, done, total, 100*done/total)
	if complete {
		state, available, progress = "Completed", "Done applying "+name, "Cluster version is "+name
	}
	o.log.until("the ClusterVersion", func() error {
		return o.admin.setStatus(versionPath, status{
			Desired: version{Version: name},
			History: []version{{State: state, Version: name}},
			Conditions: []condition{
				newCondition("Available", complete, available),
				newCondition("Failing", false, ""),
				newCondition("Progressing", !complete, progress),
			},
		})
	})
}
