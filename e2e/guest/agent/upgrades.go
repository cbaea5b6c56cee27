package main

import (
	"context"
	"net"
	"os"
	"time"
)

// upgradeFlagFile turns on the machine config operator and the disruption controller, which would slow every install.
// The cluster version operator creates it when it sees the first request for an upgrade.
const upgradeFlagFile = "/etc/rig-upgrade"

func awaitUpgradeFlag() {
	for !exists(upgradeFlagFile) {
		time.Sleep(2 * time.Second)
	}
}

// runControllerManager keeps the real controller manager running. It restarts it with the disruption controller when
// the flag file appears.
func runControllerManager(j *journal, controllers string, flags ...string) {
	const program = "kube-controller-manager"
	if !exists(upgradeFlagFile) {
		ctx, stop := context.WithCancel(context.Background())
		go func() {
			awaitUpgradeFlag()
			stop()
		}()
		superviseUntil(ctx, j, program, append(flags, "--controllers="+controllers)...)
	}
	supervise(j, program, append(flags, "--controllers="+controllers+",disruption-controller")...)
}

// runMachineConfigOperator runs the operator and its controllers as soon as the flag file exists.
func runMachineConfigOperator(log unit, admin *api, c *cluster) {
	awaitUpgradeFlag()
	operator := machineConfigOperator{admin: admin, log: log, topology: c.topology(), notify: notifyDaemon}
	log.until("its pools", func() error { return operator.start(c.version) })
	for ; ; time.Sleep(3 * time.Second) {
		log.untilEvery(3*time.Second, "the API", operator.sync)
	}
}

// notifyDaemon makes the machine config daemon of a node look at its Node. A node that is rebooting does not answer.
func notifyDaemon(n node) {
	for _, address := range n.Status.Addresses {
		if address.Type == "InternalIP" {
			go probeTCP(net.JoinHostPort(address.Address, daemonPort)) //nolint:errcheck // The next round tries again.
		}
	}
}

// syncVersion runs one round of the cluster version operator of an installed cluster.
func (o operators) syncVersion(all []object) error {
	current, err := get[object](o.admin, versionPath)
	if err != nil {
		return err
	}
	spec, err := parseVersionSpec(current)
	if err != nil {
		return err
	}
	if exists(upgradeFlagFile) {
		return versionOperator{operators: o, site: guestSite(), all: all, interruption: 5 * time.Second}.sync(current, spec)
	}
	if spec.DesiredUpdate != nil {
		return os.WriteFile(upgradeFlagFile, nil, 0o644)
	}
	return o.reportDegraded(current, all)
}
