// Package diagnose turns what was seen of a cluster, or a log from any install, into
// findings: the likely cause, the evidence and the cure. It does no I/O.
//
// What it knows is in three tables: faults.go words each fault, signatures.go says
// which lines of a log show one, and rules.go which states of a cluster do.
package diagnose

import (
	"slices"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/csr"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/report"
)

// Evidence is all that was seen of a cluster at one moment.
type Evidence struct {
	Now    time.Time
	Status report.Status
	Nodes  []Node
	// BootstrapResumes says that the release's bootstrap node survives a restart.
	BootstrapResumes bool
	// WorkersNeeded says that the routers can run only on workers.
	WorkersNeeded bool
	// OperatorsDone says that nothing is left to wait for but nodes.
	OperatorsDone bool
	// Installed says that the install has finished, even if the cluster is stopped now.
	Installed bool
	// HostBooted is when the host that runs upikit last booted.
	HostBooted time.Time

	// Bridge is the one that the machines are on.
	Bridge string
	// LibvirtError is why libvirt could not be asked.
	LibvirtError string
	// LibvirtDenied says that libvirt refused this user, and PowerStale that the nodes' Power is from an earlier look.
	LibvirtDenied, PowerStale bool
	// LibvirtBusy says that the running command is starting a node now. On a slow host libvirt answers nothing else meanwhile.
	LibvirtBusy bool
	// Services has a zero Started where they could not be asked, and ServicesDown says that they do not run.
	Services     control.Observations
	ServicesDown bool
	// ServicesStarting says that the running command has yet to start them.
	ServicesStarting bool
	// API and Requests are from the last time that the API answered. APIError is why it does not now.
	API      kube.Glance
	Requests []csr.Request
	APIError string
}

// Node is all that was seen of one planned node.
type Node struct {
	report.NodeStatus
	Hostname string
	// Manual says that a person installs it.
	Manual bool
	// Started is when upikit last started it from its disk, and zero until it has.
	Started time.Time
	// Starting says that the running command has yet to start it.
	Starting bool
	// Hypervisor is the URI of its libvirt.
	Hypervisor string
	// PowerReason is why it is paused or off.
	PowerReason string
	// Unplugged names its network device on the host, if that is down or off the cluster's bridge.
	Unplugged string
	Client    control.Client
	// Console is its serial log. Journals are read over SSH, as is Skew, its clock less the host's.
	Console  *Log
	Journals []*Log
	Skew     time.Duration
}

func (n Node) running() bool { return n.Power == "running" && !n.Started.IsZero() }

// shouldBeRunning is false for a node that has yet to run from its disk, and for a bootstrap node that has done its work.
func (e Evidence) shouldBeRunning(n Node) bool {
	return !n.Started.IsZero() && n.Stage != report.StageInstalling && (n.Role != report.RoleBootstrap || e.bootstrapping())
}

func (e Evidence) bootstrapping() bool { return e.Status.Phase == report.PhaseBootstrapping }

// servicesPredate says that the services have been listening since before the node started.
func (e Evidence) servicesPredate(n Node) bool {
	return !e.Services.Started.IsZero() && e.Services.Started.Before(n.Started)
}

// healthyBackends lists the backends that are up on a port.
func (e Evidence) healthyBackends(port int) []control.Backend {
	return slices.DeleteFunc(slices.Clone(e.Services.Backends), func(b control.Backend) bool { return b.Port != port || !b.Up })
}

func (e Evidence) age(t time.Time) time.Duration { return e.Now.Sub(t).Round(time.Second) }
