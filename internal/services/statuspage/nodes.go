package statuspage

import (
	"net/netip"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/report"
)

// node is one machine in the cluster diagram.
type node struct {
	Name    string       `json:"name"`
	Role    report.Role  `json:"role"`
	Address netip.Addr   `json:"address"`
	Stage   report.Stage `json:"stage"`
	// Old is true if Stage comes from a cluster status that is out of date.
	Old bool `json:"old"`
	// LastSeen is when the node last used DNS, the Ignition server or the API through the load balancer.
	LastSeen time.Time `json:"heard,omitzero"`

	Track []milestone `json:"-"`
}

// milestone is one stage in a node's progress bar. Its State is "reached", "old" or "ahead".
type milestone struct{ Label, State string }

func stagesFor(role report.Role) []report.Stage {
	if role == report.RoleBootstrap {
		return []report.Stage{report.StageLease, report.StageDNS, report.StageConfig, report.StageServing}
	}
	return []report.Stage{report.StageLease, report.StageDNS, report.StageConfig, report.StageAPI, report.StageCSR, report.StageReady}
}

// buildNode returns a node with its stage and progress bar. It uses the stage that a running command reports. If
// there is no current report, it uses the later of the last reported stage and the stage that the services
// observed.
func (v view) buildNode(planned report.Node, seen control.Observations) node {
	client := seen.Clients[planned.Address]
	stages := stagesFor(planned.Role)
	n := node{Name: planned.Name, Role: planned.Role, Address: planned.Address, Stage: observedStage(planned, seen)}
	n.LastSeen = slices.MaxFunc([]time.Time{client.LastQuery, client.ConfigFetched, client.LastMCS, client.LastAPI}, time.Time.Compare)
	reached := slices.Index(stages, n.Stage)
	reported := -1

	if i := slices.IndexFunc(v.Cluster.Status.Nodes, func(s report.NodeStatus) bool { return s.Name == n.Name }); i >= 0 {
		stage := v.Cluster.Status.Nodes[i].Stage
		reported = slices.Index(stages, stage)
		down := stage == report.StageOff || stage == report.StagePlanned || stage == report.StageRemoved
		switch {
		case v.Watched && down:
			n.Stage = stage
			reached = -1
		case v.Watched && reached > reported && (reported >= 0 || stage == report.StageBooting):
			// The services have seen progress that the command has not reported yet.
		case v.Watched:
			n.Stage = stage
			reached = max(reached, reported)
		case n.Stage == report.StageRemoved:
			reported = -1
		case down && !n.LastSeen.After(v.Cluster.Taken):
			n.Stage = stage
			n.Old = true
			reached = -1
		case reported > reached || reached < 0:
			n.Stage = stage
			n.Old = true
		}
	}
	for i, stage := range stages {
		next := milestone{label(stage), "ahead"}
		if stage == report.StageLease && planned.Boot != report.BootImage {
			next.Label = "IP" // The node has a static address instead of a DHCP lease.
		}
		if i <= reached {
			next.State = "reached"
		} else if i <= reported {
			next.State = "old"
		}
		n.Track = append(n.Track, next)
	}
	return n
}

// observedStage returns the latest stage of a node that the services can detect from their own traffic.
func observedStage(planned report.Node, seen control.Observations) report.Stage {
	client := seen.Clients[planned.Address]
	bootstrap := planned.Role == report.RoleBootstrap
	switch {
	case bootstrap && seen.Config.BootstrapDone:
		return report.StageRemoved
	case bootstrap && slices.ContainsFunc(seen.Backends, func(b control.Backend) bool { return b.Node == planned.Name && b.Up }):
		return report.StageServing
	case !bootstrap && !client.LastAPI.IsZero():
		return report.StageAPI
	case !client.ConfigFetched.IsZero():
		return report.StageConfig
	case !client.LastQuery.IsZero():
		return report.StageDNS
	}
	return report.StageUnknown
}

// label returns the display name of a stage. The default is the stage's own name.
func label(stage report.Stage) string {
	if name, known := map[report.Stage]string{
		report.StageDNS: "DNS", report.StageAPI: "API", report.StageCSR: "CSR", report.StageReady: "Ready", report.StagePlanned: "not started",
	}[stage]; known {
		return name
	}
	return string(stage)
}
