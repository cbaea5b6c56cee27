package report

import (
	"net/netip"
	"time"
)

// Phase is the progress of a cluster's install, according to its state file.
type Phase string

// The phases, in order. PhaseDamaged means that the cluster's state file cannot be read.
const (
	PhasePreparing     Phase = "preparing"
	PhaseBootstrapping Phase = "bootstrapping"
	PhaseInstalling    Phase = "installing"
	PhaseInstalled     Phase = "installed"
	PhaseStopped       Phase = "stopped"
	PhaseDestroying    Phase = "destroying"
	PhaseDamaged       Phase = "damaged"
)

// Running reports whether the cluster's nodes are expected to be running in this phase.
func (p Phase) Running() bool {
	return p == PhaseBootstrapping || p == PhaseInstalling || p == PhaseInstalled
}

// Stage is the furthest point in its boot process that a node is known to have reached.
type Stage string

// The stages, in order. Only the bootstrap node reaches StageServing and StageRemoved.
const (
	StageUnknown Stage = "unknown"
	StagePlanned Stage = "planned"
	StageOff     Stage = "off"
	// StageInstalling means that a live system is installing the node, or is waiting for the user to install it.
	StageInstalling Stage = "installing"
	StageBooting    Stage = "booting"
	StageLease      Stage = "lease"
	StageDNS        Stage = "dns"
	StageConfig     Stage = "config"
	StageAPI        Stage = "api"
	// StageCSR means that the Node object exists, but its kubelet is not Ready or not reachable.
	StageCSR     Stage = "csr"
	StageReady   Stage = "ready"
	StageServing Stage = "serving"
	StageRemoved Stage = "removed"
)

// Cluster summarises a cluster from its state file.
type Cluster struct {
	Name         string       `json:"cluster"`
	ID           string       `json:"id,omitempty"`
	Domain       string       `json:"domain,omitempty"`
	Phase        Phase        `json:"phase"`
	Release      string       `json:"release,omitempty"`
	Subnet       netip.Prefix `json:"subnet,omitzero"`
	Services     netip.Addr   `json:"services,omitzero"`
	ControlPlane int          `json:"controlPlane"`
	Workers      int          `json:"workers"`
	Created      time.Time    `json:"created,omitzero"`
	ConsoleURL   string       `json:"consoleURL,omitempty"`
	// Unfinished is true if the install has not finished. Such a cluster is started with `up`, not with `start`.
	Unfinished bool `json:"unfinished,omitempty"`
	// Suspended is true if a stopped cluster has saved memory, from which the next start resumes its nodes.
	Suspended bool `json:"suspended,omitempty"`
	// UpgradingTo is the target of an upgrade that has not finished. Release changes when the control plane has.
	UpgradingTo string `json:"upgradingTo,omitempty"`
}

// Status is the current state of a cluster.
type Status struct {
	Cluster
	// Healthy is true when the cluster is installed, the API responds, every node is ready, every operator has settled,
	// the routers are not down, and none of the ServiceProblems is an error.
	Healthy         bool `json:"healthy"`
	ServicesRunning bool `json:"servicesRunning"`
	APIAnswers      bool `json:"apiAnswers"`
	// ServicesFrozen is true if the process of the services exists, but responds to nothing. ServicesRunning is then false.
	ServicesFrozen bool `json:"servicesFrozen,omitempty"`
	// ServicesUnknown and APIUnknown are true if the check was not possible. A false ServicesRunning or APIAnswers then does not mean down.
	ServicesUnknown bool         `json:"servicesUnknown,omitempty"`
	APIUnknown      bool         `json:"apiUnknown,omitempty"`
	Nodes           []NodeStatus `json:"nodes"`
	Operators       []Operator   `json:"operators,omitempty"`
	Backends        []Backend    `json:"backends,omitempty"`
	// ServiceProblems lists what upikit found when it used the DNS server and the load balancer as a client.
	ServiceProblems []ServiceProblem `json:"serviceProblems,omitempty"`
	// Upgrade is set if the cluster reports an upgrade that has not finished, whoever started it.
	Upgrade *UpgradeStatus `json:"upgrade,omitempty"`
	// RunningCommand is the command that is changing the cluster now, if any.
	RunningCommand *Command `json:"runningCommand,omitempty"`
	// FailedCommands lists the commands that ended before their work was done, the oldest first. They do not affect Healthy.
	FailedCommands []Command `json:"failedCommands,omitempty"`
	// Drill is set while a drill breaks the cluster on purpose.
	Drill *DrillRun `json:"drill,omitempty"`
	// Unobserved lists what could not be checked, and why.
	Unobserved []string `json:"unobserved,omitempty"`
}

// UpgradeStatus is how far an unfinished upgrade has come.
type UpgradeStatus struct {
	// To is the version of the new release, or its image if the cluster has not read the version yet.
	To string `json:"to"`
	// Progress counts the updated operators and nodes in a sentence.
	Progress string `json:"progress"`
	// Stalls names what keeps the upgrade from going on.
	Stalls []string `json:"stalls,omitempty"`
}

// ServiceProblem is a problem with the DNS server or the load balancer.
type ServiceProblem struct {
	// Severity is SeverityError if the problem makes the cluster unhealthy, and otherwise SeverityWarning.
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
}

// NodeStatus is the current state of one node.
type NodeStatus struct {
	Name    string     `json:"name"`
	Role    Role       `json:"role"`
	Address netip.Addr `json:"address"`
	// Hostname is set if it does not begin with Name. Pool is set for a worker in one of the pools in lab.yaml.
	Hostname string `json:"hostname,omitempty"`
	Pool     string `json:"pool,omitempty"`
	// Power is the domain's state as libvirt reports it, or "" if there is no domain.
	Power string `json:"power,omitempty"`
	// PowerUnknown is true if libvirt could not be queried, so an empty Power does not mean that there is no domain.
	PowerUnknown bool  `json:"powerUnknown,omitempty"`
	Stage        Stage `json:"stage"`
	// PendingChanges says what a restart of the running node would change, such as its memory.
	PendingChanges string `json:"pendingChanges,omitempty"`
	// External marks a machine that upikit does not create. Its power state is not known.
	External bool `json:"external,omitempty"`
}

// Operator is a ClusterOperator's conditions.
type Operator struct {
	Name        string `json:"name"`
	Available   bool   `json:"available"`
	Progressing bool   `json:"progressing"`
	Degraded    bool   `json:"degraded"`
	Settled     bool   `json:"settled"`
	Message     string `json:"message,omitempty"`
}

// Backend is one node in the load balancer's pool for one port.
type Backend struct {
	Port int    `json:"port"`
	Node string `json:"node"`
	Up   bool   `json:"up"`
}

// SettledOperators counts the operators that have settled.
func (s Status) SettledOperators() int {
	settled := 0
	for _, operator := range s.Operators {
		if operator.Settled {
			settled++
		}
	}
	return settled
}

// RoutersDown reports whether the load balancer has checked the nodes for a router and found none.
func (s Status) RoutersDown() bool {
	const routerPort = 443
	checked := false
	for _, backend := range s.Backends {
		if backend.Port == routerPort && backend.Up {
			return false
		}
		checked = checked || backend.Port == routerPort
	}
	return checked
}
