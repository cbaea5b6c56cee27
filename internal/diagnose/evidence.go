// Package diagnose turns observations of a cluster, or a log from any install, into
// findings. A finding has a likely cause, evidence and a remedy. The package does no I/O.
//
// The faults_*.go files have the messages for each fault, the signatures_*.go files list the log
// lines that indicate a fault, and the rules_*.go files check the state of a cluster for faults.
package diagnose

import (
	"slices"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/csr"
	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/report"
)

// Evidence is everything that was observed about a cluster at one moment.
type Evidence struct {
	Now    time.Time
	Status report.Status
	Nodes  []Node
	// BootstrapResumes is true if this release's bootstrap node can continue after a restart.
	BootstrapResumes bool
	// WorkersNeeded is true if the routers can run only on workers.
	WorkersNeeded bool
	// OperatorsDone is true if the install is waiting only for nodes.
	OperatorsDone bool
	// Installed is true if the install has finished, even if the cluster is stopped now.
	Installed bool
	// FileErrors says what is wrong with the cluster's install-config and lab.yaml.
	FileErrors []string
	// HostBooted is when the host that runs upikit last booted.
	HostBooted time.Time

	// Bridge is the bridge that the VMs are connected to.
	Bridge string
	// LibvirtError is the reason why libvirt could not be queried.
	LibvirtError string
	// LibvirtDenied is true if libvirt denied access to this user.
	LibvirtDenied bool
	// PowerStale is true if the nodes' Power values come from an earlier poll.
	PowerStale bool
	// LibvirtBusy is true while the current command is starting a node. On a slow host, libvirt responds to nothing else during that time.
	LibvirtBusy bool
	// Services is what the services reported. Its Started is zero if they could not be queried.
	Services control.Observations
	// ServicesDown is true if the services are not running.
	ServicesDown bool
	// ServicesStarting is true if the current command is going to start the services.
	ServicesStarting bool
	// Probe is what upikit found when it used DNS and the load balancer as a client.
	Probe ServiceProbe
	// API and Requests come from the API's last response. APIError is the reason why it is not responding now.
	API      kube.PollResult
	Requests []csr.Request
	APIError string
	// Upgrade is zero unless an upgrade is unfinished.
	Upgrade Upgrade
}

// Node is everything that was observed about one planned node.
type Node struct {
	report.NodeStatus
	// Hostname is always set, unlike that of NodeStatus.
	Hostname string
	// Manual is true if the user installs the node by hand.
	Manual bool
	// InPlace is true if the node bootstraps the cluster in its own live system.
	InPlace bool
	// LiveStarted is when upikit started that live system. It is zero once the node has run from its disk.
	LiveStarted time.Time
	// Started is when upikit last started the node from its disk, or zero if it never has.
	Started time.Time
	// Starting is true if the current command is going to start the node.
	Starting bool
	// Hypervisor is the libvirt URI of the node's host.
	Hypervisor string
	// PowerReason is the reason why the VM is paused or off.
	PowerReason string
	// Unplugged is the name of the node's network device on the host, if that device is down or not on the cluster's bridge.
	Unplugged string
	// LinkDown is the MAC address of the node's interface, if libvirt has set its link down.
	LinkDown string
	Client   control.Client
	// Console is the node's serial log. Journals and Skew are read over SSH. Skew is the node's time minus the host's.
	Console  *Log
	Journals []*Log
	Skew     time.Duration
}

func (n Node) running() bool { return n.Power == "running" && !n.Started.IsZero() }

// bootstrapsLive reports whether the node is now running the live system that bootstraps the cluster.
func (n Node) bootstrapsLive() bool { return n.InPlace && n.Stage == report.StageInstalling }

// inPlaceNode returns the node that is installed in place, if the cluster has one.
func (e Evidence) inPlaceNode() (Node, bool) {
	i := slices.IndexFunc(e.Nodes, func(n Node) bool { return n.InPlace })
	if i < 0 {
		return Node{}, false
	}
	return e.Nodes[i], true
}

// shouldBeRunning reports whether the node is expected to be running. That excludes a node
// that has never booted from its disk, and the bootstrap node after bootstrap has finished.
func (e Evidence) shouldBeRunning(n Node) bool {
	return !n.Started.IsZero() && n.Stage != report.StageInstalling && (n.Role != report.RoleBootstrap || e.bootstrapping())
}

func (e Evidence) bootstrapping() bool { return e.Status.Phase == report.PhaseBootstrapping }

// handedOver reports whether the control plane serves the API. Then the bootstrap node may already have finished its work.
func (e Evidence) handedOver() bool {
	// The API of a live system is only the temporary one, although it has the address of the control plane.
	if node, inPlace := e.inPlaceNode(); inPlace && node.Started.IsZero() {
		return false
	}
	return slices.ContainsFunc(e.healthyBackends(layout.PortAPI), func(b control.Backend) bool { return !b.Backup })
}

// servicesPredate reports whether the services were started before the node was.
func (e Evidence) servicesPredate(n Node) bool {
	return !e.Services.Started.IsZero() && e.Services.Started.Before(n.Started)
}

// healthyBackends lists the backends that are up on a port.
func (e Evidence) healthyBackends(port int) []control.Backend {
	return slices.DeleteFunc(slices.Clone(e.Services.Backends), func(b control.Backend) bool { return b.Port != port || !b.Up })
}

func (e Evidence) age(t time.Time) time.Duration { return e.Now.Sub(t).Round(time.Second) }
