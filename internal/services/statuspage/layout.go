package statuspage

import (
	"net/netip"
	"slices"

	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/report"
)

// group is the nodes of one role.
type group struct {
	Title string
	Nodes []node
	// Ports lists the ports on which at least one of the nodes is up.
	Ports []int
}

// pool is one port of the load balancer.
type pool struct {
	Port      int
	Purpose   string
	Up, Total int
}

// Groups returns the nodes grouped by role. It omits roles that have no nodes.
func (v view) Groups() []group {
	titles := map[report.Role]string{report.RoleBootstrap: "Bootstrap", report.RoleMaster: "Control plane", report.RoleWorker: "Workers"}
	var groups []group
	for _, role := range []report.Role{report.RoleBootstrap, report.RoleMaster, report.RoleWorker} {
		g := group{Title: titles[role], Nodes: slices.DeleteFunc(slices.Clone(v.Nodes), func(n node) bool { return n.Role != role })}
		for _, b := range v.Backends {
			if b.Up && !slices.Contains(g.Ports, b.Port) && slices.ContainsFunc(g.Nodes, func(n node) bool { return n.Name == b.Node }) {
				g.Ports = append(g.Ports, b.Port)
			}
		}
		if len(g.Nodes) > 0 {
			groups = append(groups, g)
		}
	}
	return groups
}

// Pools counts the backends by port.
func (v view) Pools() []pool {
	purposes := map[int]string{layout.PortAPI: "API", layout.PortMachineConfig: "Machine config", layout.PortHTTP: "Apps, HTTP", layout.PortHTTPS: "Apps, HTTPS"}
	var pools []pool
	for _, b := range v.Backends {
		i := slices.IndexFunc(pools, func(p pool) bool { return p.Port == b.Port })
		if i < 0 {
			i = len(pools)
			pools = append(pools, pool{Port: b.Port, Purpose: purposes[b.Port]})
		}
		pools[i].Total++
		if b.Up {
			pools[i].Up++
		}
	}
	return pools
}

// Backend returns a node's backend for a port, or nil if the node is not in that port's pool.
func (v view) Backend(name string, port int) *control.Backend {
	if i := slices.IndexFunc(v.Backends, func(b control.Backend) bool { return b.Node == name && b.Port == port }); i >= 0 {
		return &v.Backends[i]
	}
	return nil
}

// Client returns the name of the node that has the address, or the address itself if no node has it.
func (v view) Client(address netip.Addr) string {
	if i := slices.IndexFunc(v.Nodes, func(n node) bool { return n.Address == address }); i >= 0 {
		return v.Nodes[i].Name
	}
	return address.String()
}

// Share returns a step's duration as a percentage of the longest step's duration.
func (v view) Share(step control.TimedStep) int {
	longest := 1.0
	for _, s := range v.Progress.Steps {
		longest = max(longest, s.Seconds)
	}
	return int(100 * max(0, step.Seconds) / longest)
}

// LatestQueries returns the most recent queries, as many as fit on a screen.
func (v view) LatestQueries() []control.Query { return v.Queries[:min(len(v.Queries), maxRows)] }

// LatestFetches returns the most recent fetches, as many as fit on a screen.
func (v view) LatestFetches() []control.Fetch { return v.Fetches[:min(len(v.Fetches), maxRows)] }

const maxRows = 12
