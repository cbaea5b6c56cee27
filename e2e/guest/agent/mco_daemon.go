package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	// daemonPort stands in for the real daemon's watch on its Node, which would load the API in every install. The
	// controller connects to it while the node has work.
	daemonPort = "8798"
	// currentConfigPath contains the rendered MachineConfig that the node's disk has.
	currentConfigPath = "/etc/machine-config-daemon/currentconfig"
	// drainTimeout is how long a drain may take before the node is degraded. The real time is an hour.
	drainTimeout = 90 * time.Second
)

// configDaemon stands in for the machine config daemon of one node.
type configDaemon struct {
	api          *api
	log          unit
	name, bootID string
	configPath   string
	drainTimeout time.Duration
	reboot       func() error

	drainBegan time.Time
}

// startConfigDaemon runs the daemon in the background.
func startConfigDaemon(j *journal, hostname string, a *api) error {
	bootID, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", ":"+daemonPort)
	if err != nil {
		return err
	}
	notified := make(chan struct{}, 1)
	go accept(listener, func(conn net.Conn) {
		conn.Close()
		select {
		case notified <- struct{}{}:
		default:
		}
	})
	daemon := &configDaemon{api: a, log: j.unit("machine-config-daemon"), name: strings.ToLower(hostname),
		bootID: strings.TrimSpace(string(bootID)), configPath: currentConfigPath, drainTimeout: drainTimeout, reboot: rebootNode}
	go func() {
		for range notified {
			daemon.log.untilEvery(3*time.Second, "the API", daemon.sync)
		}
	}()
	return nil
}

// rebootNode returns only if it fails.
func rebootNode() error {
	syscall.Sync()
	if err := exec.Command("reboot").Run(); err != nil {
		return err
	}
	time.Sleep(time.Hour)
	return errors.New("the node did not reboot")
}

// sync takes the next step towards the config that the node should have.
func (d *configDaemon) sync() error {
	n, err := get[node](d.api, nodesPath+"/"+d.name)
	// The real daemon is a pod, so it runs only after the kubelet has started.
	if err != nil || n.done() || n.annotation(desiredConfig) == "" || n.Status.NodeInfo.BootID != d.bootID {
		return err
	}
	wanted, err := get[object](d.api, machineConfigsPath+"/"+n.annotation(desiredConfig))
	if err != nil {
		return err
	}
	onDisk, err := d.releaseOnDisk()
	if err != nil {
		return err
	}
	// A new node has its config from its first boot. A node that only changes its pool needs no reboot.
	if onDisk == "" || onDisk == wanted.Metadata.Annotations[releaseAnnotation] {
		return errors.Join(d.write(wanted), d.finish(n))
	}
	if n.annotation(daemonState) == stateDone {
		return annotate(d.api, n, map[string]string{daemonState: stateWorking})
	}
	// With one control plane node, the real daemon drains no node, not even a worker.
	if n.annotation(controlPlaneTopology) != singleReplica && n.annotation(lastAppliedDrain) != "drain-"+wanted.Metadata.Name {
		return d.awaitDrain(n)
	}
	if err := annotate(d.api, n, map[string]string{postConfigAction: "Rebooting"}); err != nil {
		return err
	}
	if err := d.write(wanted); err != nil {
		return err
	}
	d.log.printf("initiating reboot: Node will reboot into config %s", wanted.Metadata.Name)
	return d.reboot()
}

func (d *configDaemon) awaitDrain(n node) error {
	request := "drain-" + n.annotation(desiredConfig)
	if d.drainBegan.IsZero() || n.annotation(desiredDrain) != request {
		d.drainBegan = time.Now()
		return annotate(d.api, n, map[string]string{desiredDrain: request})
	}
	if time.Since(d.drainBegan) < d.drainTimeout || n.annotation(daemonState) == stateDegraded {
		return nil
	}
	reason := fmt.Sprintf("failed to drain node: %s after 1 hour. Please see machine-config-controller logs for more information", d.name)
	d.log.printf("Marking Degraded due to: %s", reason)
	return annotate(d.api, n, map[string]string{daemonState: stateDegraded, daemonReason: reason})
}

// finish has the node uncordoned, and then reports that it is done.
func (d *configDaemon) finish(n node) error {
	name := n.annotation(desiredConfig)
	if request := "uncordon-" + name; n.annotation(lastAppliedDrain) != request {
		return annotate(d.api, n, map[string]string{desiredDrain: request, postConfigAction: ""})
	}
	d.log.printf("Completing update to target config %s", name)
	return annotate(d.api, n, map[string]string{currentConfig: name, daemonState: stateDone, daemonReason: ""})
}

// releaseOnDisk returns "" if the daemon has not written a config yet.
func (d *configDaemon) releaseOnDisk() (string, error) {
	data, err := os.ReadFile(d.configPath)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	var config object
	if err == nil {
		err = json.Unmarshal(data, &config)
	}
	return config.Metadata.Annotations[releaseAnnotation], err
}

func (d *configDaemon) write(config object) error {
	if err := os.MkdirAll(filepath.Dir(d.configPath), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(d.configPath+".new", config.json(), 0o644); err != nil {
		return err
	}
	return os.Rename(d.configPath+".new", d.configPath)
}
