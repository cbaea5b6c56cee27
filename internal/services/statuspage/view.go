package statuspage

import (
	"net/netip"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/report"
)

const (
	jsonVersion = 1
	// freshFor is several times the pause between a running command's reports.
	freshFor = 15 * time.Second
)

// view is all that is shown, as HTML and as JSON. It leaves out the plan, which names the host's files and accounts.
type view struct {
	Version  int        `json:"version"`
	Now      time.Time  `json:"now"`
	Domain   string     `json:"domain"`
	Services netip.Addr `json:"services"`
	Started  time.Time  `json:"started"`
	Alone    bool       `json:"alone"`

	// Running says that a command is at work, and Watched that the sight is current.
	Running     bool             `json:"running"`
	Watched     bool             `json:"watched"`
	Progress    control.Progress `json:"progress,omitzero"`
	Sight       control.Sight    `json:"sight,omitzero"`
	ReportError string           `json:"reportError,omitempty"`

	Nodes    []node            `json:"nodes"`
	Backends []control.Backend `json:"backends"`
	// Queries and Fetches have the newest first.
	Queries  []control.Query  `json:"queries"`
	Fetches  []control.Fetch  `json:"fetches"`
	Upstream control.Upstream `json:"upstream"`
}

func look(source Source, now time.Time) view {
	seen := source.Observe()
	plan := seen.Config.Plan
	v := view{
		Version: jsonVersion, Now: now, Domain: plan.Domain, Services: plan.Services, Started: seen.Started, Alone: source.Report == nil,
		Backends: seen.Backends, Queries: newestFirst(seen.Queries), Fetches: newestFirst(seen.Fetches), Upstream: seen.Upstream,
	}
	if !v.Alone {
		told, err := source.Report()
		if err != nil {
			v.ReportError = err.Error()
		}
		v.Progress, v.Sight = told.Progress, told.Sight
		v.Running = !told.Progress.Ended && now.Sub(told.Progress.Written).Abs() < freshFor
		v.Watched = v.Running && now.Sub(told.Sight.Taken).Abs() < freshFor
	}
	v.Progress.Steps = slices.Clone(v.Progress.Steps)
	for i, s := range v.Progress.Steps {
		switch {
		case s.State != report.StepRunning:
		case v.Running:
			v.Progress.Steps[i].Seconds = now.Sub(s.Started).Seconds()
		default:
			v.Progress.Steps[i].State, v.Progress.Steps[i].Seconds = report.StepStopped, v.Progress.Written.Sub(s.Started).Seconds()
		}
	}
	for _, planned := range plan.Nodes {
		v.Nodes = append(v.Nodes, v.place(planned, seen))
	}
	return v
}

func newestFirst[T any](items []T) []T {
	reversed := append([]T{}, items...)
	slices.Reverse(reversed)
	return reversed
}
