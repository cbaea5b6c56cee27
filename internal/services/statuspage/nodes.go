package statuspage

import (
	"net/netip"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/report"
)

// node is one machine of the picture.
type node struct {
	Name    string       `json:"name"`
	Role    report.Role  `json:"role"`
	Address netip.Addr   `json:"address"`
	Stage   report.Stage `json:"stage"`
	// Old says that the stage is from a sight that is no longer current.
	Old bool `json:"old"`
	// Heard is when it last used DNS, the Ignition server or the balanced API.
	Heard time.Time `json:"heard,omitzero"`

	Track []milestone `json:"-"`
}

// milestone is one stage on a node's way. Its State is "reached", "old" or "ahead".
type milestone struct{ Label, State string }

func way(role report.Role) []report.Stage {
	if role == report.RoleBootstrap {
		return []report.Stage{report.StageLease, report.StageDNS, report.StageConfig, report.StageServing}
	}
	return []report.Stage{report.StageLease, report.StageDNS, report.StageConfig, report.StageAPI, report.StageCSR, report.StageReady}
}

// place takes the stage from a current sight. Without one it takes the further of the last sight and what the services saw.
func (v view) place(planned report.Node, seen control.Observations) node {
	client, stages := seen.Clients[planned.Address], way(planned.Role)
	n := node{Name: planned.Name, Role: planned.Role, Address: planned.Address, Stage: ownStage(planned, seen)}
	n.Heard = slices.MaxFunc([]time.Time{client.LastQuery, client.ConfigFetched, client.LastMCS, client.LastAPI}, time.Time.Compare)
	reached, reported := slices.Index(stages, n.Stage), -1

	if i := slices.IndexFunc(v.Sight.Status.Nodes, func(s report.NodeStatus) bool { return s.Name == n.Name }); i >= 0 {
		stage := v.Sight.Status.Nodes[i].Stage
		reported = slices.Index(stages, stage)
		down := stage == report.StageOff || stage == report.StagePlanned || stage == report.StageRemoved
		switch {
		case v.Watched && down:
			n.Stage, reached = stage, -1
		case v.Watched && reached > reported && (reported >= 0 || stage == report.StageBooting):
			// The services are a moment ahead of the command.
		case v.Watched:
			n.Stage, reached = stage, max(reached, reported)
		case n.Stage == report.StageRemoved:
			reported = -1
		case down && !n.Heard.After(v.Sight.Taken):
			n.Stage, n.Old, reached = stage, true, -1
		case reported > reached || reached < 0:
			n.Stage, n.Old = stage, true
		}
	}
	for i, stage := range stages {
		next := milestone{label(stage), "ahead"}
		if stage == report.StageLease && planned.Boot != report.BootImage {
			next.Label = "IP" // it has no lease, but a static address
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

// ownStage is as far as the services can follow a node by themselves.
func ownStage(planned report.Node, seen control.Observations) report.Stage {
	client, bootstrap := seen.Clients[planned.Address], planned.Role == report.RoleBootstrap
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

// label spells a stage for people. One that it does not know keeps its name.
func label(stage report.Stage) string {
	if name, known := map[report.Stage]string{
		report.StageDNS: "DNS", report.StageAPI: "API", report.StageCSR: "CSR", report.StageReady: "Ready", report.StagePlanned: "not started",
	}[stage]; known {
		return name
	}
	return string(stage)
}
