package observe

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// silence is the number of queries in a row that timed out.
type silence int

// frozenSilence is the silence after which the services count as frozen, and not only as slow.
const frozenSilence silence = 2

// after returns the silence after a query that ended with err.
func (s silence) after(err error) silence {
	if errors.Is(err, control.ErrNotResponding) {
		return s + 1
	}
	return 0
}

func (s observation) status() report.Status {
	status := report.Status{Cluster: s.record.Summary(), APIAnswers: s.apiErr == nil}
	// The API is reached through the load balancer, so a response from it proves that the services are running.
	status.ServicesRunning = s.servicesErr == nil || status.APIAnswers
	status.ServicesFrozen = !status.ServicesRunning && s.servicesSilence >= frozenSilence
	status.ServicesUnknown = !status.ServicesRunning && !status.ServicesFrozen && !errors.Is(s.servicesErr, control.ErrNotRunning)
	status.APIUnknown = errors.Is(s.apiErr, fs.ErrPermission)
	status.Healthy = status.APIAnswers && status.Phase == report.PhaseInstalled
	if errors.Is(s.libvirtErr, fs.ErrPermission) {
		status.Unobserved = append(status.Unobserved, "libvirt: "+s.libvirtErr.Error()+"; use sudo, or join the libvirt group on the hypervisor")
	} else if s.libvirtErr != nil {
		status.Unobserved = append(status.Unobserved, "libvirt: "+s.libvirtErr.Error())
	}
	if s.servicesErr != nil && !status.ServicesFrozen && !errors.Is(s.servicesErr, control.ErrNotRunning) {
		status.Unobserved = append(status.Unobserved, "the services: "+s.servicesErr.Error())
	}
	apiExpected := status.Phase != report.PhasePreparing && status.Phase != report.PhaseStopped
	if s.apiErr != nil && apiExpected {
		status.Unobserved = append(status.Unobserved, "node readiness and the operators: "+s.apiErr.Error())
	}
	for _, node := range s.record.Plan.Nodes {
		seen := report.NodeStatus{Name: node.Name, Role: node.Role, Address: node.Address, Power: s.domain(node).State, External: node.External}
		seen.Pool = node.Pool
		if node.HasOwnHostname() {
			seen.Hostname = node.Hostname
		}
		seen.PowerUnknown = seen.Power == "" && s.libvirtErr != nil && !node.External
		seen.Stage = s.stage(node)
		seen.PendingChanges = machine.PendingChanges(s.record, node, s.domain(node))
		status.Healthy = status.Healthy && (seen.Stage == report.StageReady || node.Role == report.RoleBootstrap)
		status.Nodes = append(status.Nodes, seen)
	}
	for _, operator := range s.api.Operators {
		status.Healthy = status.Healthy && operator.Settled() && !operator.Degraded
		status.Operators = append(status.Operators, report.Operator{
			Name: operator.Name, Available: operator.Available, Progressing: operator.Progressing,
			Degraded: operator.Degraded, Settled: operator.Settled(), Message: operator.Message,
		})
	}
	for _, backend := range s.services.Backends {
		status.Backends = append(status.Backends, report.Backend{Port: backend.Port, Node: backend.Node, Up: backend.Up && status.ServicesRunning})
	}
	// After a start, the operators' conditions may be out of date, but the load balancer's health checks are current.
	status.Healthy = status.Healthy && !status.RoutersDown()
	status.Upgrade = s.upgradeStatus()
	if s.upgradeErr != nil && s.apiErr == nil {
		status.Unobserved = append(status.Unobserved, "whether an upgrade is running: "+s.upgradeErr.Error())
	}
	probe := s.serviceProblems()
	status.ServiceProblems = probe.Problems()
	for _, problem := range status.ServiceProblems {
		status.Healthy = status.Healthy && problem.Severity != report.SeverityError
	}
	if probe.DNSUnchecked != "" {
		status.Unobserved = append(status.Unobserved, "the DNS records: "+probe.DNSUnchecked)
	}
	return status
}

// domain returns the node's libvirt domain, or the zero value if it has none.
func (s observation) domain(node report.Node) vm.DomainInfo {
	for _, domain := range s.domains {
		if domain.Owner.ID == s.record.ID && domain.Node == node.Name {
			return domain
		}
	}
	return vm.DomainInfo{}
}

// bootstrapsLive reports whether the node is in the live system in which it bootstraps the cluster.
func (s observation) bootstrapsLive(node report.Node) bool {
	return node.InPlace() && s.stage(node) == report.StageInstalling
}

// client returns what the services have seen of a node. For a node that is installed in place, it leaves out the
// traffic from before the last start, because that came from the live system.
func (s observation) client(node report.Node) control.Client {
	client := s.services.Clients[node.Address]
	if !node.InPlace() {
		return client
	}
	for _, seen := range []*time.Time{&client.LastQuery, &client.ConfigFetched, &client.LastMCS, &client.LastAPI, &client.LastInstall} {
		if seen.Before(s.record.Generation.Boots[node.Name].At) {
			*seen = time.Time{}
		}
	}
	return client
}

func (s observation) stage(node report.Node) report.Stage {
	power := s.domain(node).State
	generation := s.record.Generation
	// All nodes have joined once the cluster is installed. The control plane nodes have joined once bootstrap is complete.
	joined := !generation.NodesComplete.IsZero() || (node.Role == report.RoleMaster && !generation.BootstrapComplete.IsZero())
	member := slices.IndexFunc(s.api.Nodes, func(n kube.Node) bool { return n.Name == node.Hostname })
	client := s.client(node)
	switch {
	case node.Role == report.RoleBootstrap && power != "running" && !generation.BootstrapComplete.IsZero():
		return report.StageRemoved
	case power != "" && power != "off" && s.domain(node).DirectKernel:
		return report.StageInstalling
	case power == "off" && node.Installs() && !generation.Boots[node.Name].At.IsZero():
		return report.StageOff
	case power != "" && power != "running" && !generation.Boots[node.Name].Confirmed:
		// libvirt reports a newly defined domain as off, and a starting domain as paused.
		return report.StagePlanned
	case power != "" && power != "running":
		return report.StageOff
	case member >= 0 && s.api.Nodes[member].Healthy():
		return report.StageReady
	case s.libvirtErr == nil && power == "" && !node.External:
		return report.StagePlanned
	case member >= 0:
		return report.StageCSR
	case joined && s.apiErr != nil && generation.Boots[node.Name].At.After(generation.NodesComplete) && !generation.NodesComplete.IsZero():
		return report.StageBooting
	case joined && s.apiErr != nil:
		return report.StageUnknown
	case node.Role == report.RoleBootstrap && slices.ContainsFunc(s.services.Backends, func(b control.Backend) bool { return b.Up }),
		node.Role == report.RoleBootstrap && !generation.BootstrapComplete.IsZero():
		// Any backend counts, because another node can be up only after the bootstrap node has served its config.
		return report.StageServing
	case !client.LastAPI.IsZero() && node.Role != report.RoleBootstrap:
		return report.StageAPI
	case !client.ConfigFetched.IsZero():
		return report.StageConfig
	case node.External && !client.LastInstall.IsZero():
		return report.StageInstalling
	case node.External:
		// Traffic from its address proves nothing, because other machines share the network.
		return report.StagePlanned
	case !client.LastQuery.IsZero():
		return report.StageDNS
	case slices.ContainsFunc(s.leases, func(l vm.Lease) bool { return l.Address == node.Address }):
		return report.StageLease
	case s.libvirtErr != nil:
		return report.StageUnknown
	default:
		return report.StageBooting
	}
}
