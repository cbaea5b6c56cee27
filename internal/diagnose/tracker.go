package diagnose

import (
	"maps"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/report"
)

const (
	// confirm is how long a fatal finding must stand, so that the last boot's is not taken for this one's.
	confirm = 6 * time.Second
	// linger is how long a finding must be gone to have cleared.
	linger = 6 * time.Second
)

// Tracker follows a cluster's findings over time. Its zero value is ready for use.
type Tracker struct {
	open map[string]*tracked
	// noted has the notes already given, which are not given again however often they return.
	noted map[string]bool
}

type tracked struct {
	Finding
	began, seen time.Time
	told        report.Severity
}

// News is what has changed since the last look.
type News struct {
	Found, Cleared []Finding
	// Fatal has the findings that show the install to be lost, and Kind says in which part.
	Fatal []Finding
	Kind  report.Kind
}

// Update diagnoses the evidence. A finding is news once, and again if it grows graver.
func (t *Tracker) Update(e Evidence) News {
	if t.open == nil {
		t.open, t.noted = map[string]*tracked{}, map[string]bool{}
	}
	var news News
	var fatal []Finding
	findings := Cluster(e)
	for _, finding := range findings {
		key := finding.key()
		entry := t.open[key]
		if entry == nil {
			entry = &tracked{began: e.Now}
			t.open[key] = entry
		}
		if finding.Since.IsZero() {
			finding = finding.since(entry.began)
		}
		entry.Finding, entry.seen = finding, e.Now
		stood := e.Now.Sub(entry.began)
		note := key
		if finding.fault.expected {
			note = finding.ID // once for all nodes
		}
		if stood >= finding.hold && !finding.minor && gravity(finding.Severity) > gravity(entry.told) && (finding.blames() || !t.noted[note]) {
			entry.told, t.noted[note] = finding.Severity, true
			news.Found = append(news.Found, finding)
		}
		if finding.fault.fatal && stood >= confirm {
			fatal = append(fatal, finding)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(t.open)) {
		switch entry := t.open[key]; {
		case entry.seen.Equal(e.Now):
		case entry.told == "" || entry.fault.expected:
			delete(t.open, key)
		case entry.obscured(e, findings):
			// Should it show again, it must stand anew before it is fatal.
			entry.began = e.Now
		case e.Now.Sub(entry.seen) >= linger:
			delete(t.open, key)
			news.Cleared = append(news.Cleared, entry.Finding)
		}
	}
	news.Fatal, news.Kind = e.lost(fatal)
	return news
}

// obscured says that a finding is out of sight, rather than over.
func (t *tracked) obscured(e Evidence, findings []Finding) bool {
	// The rules for a node depend on its power, so nothing about it is known to be over while libvirt is silent.
	if e.PowerStale && t.Node != "" {
		return true
	}
	return e.ServicesDown && t.ID == "upstream-dns" || slices.ContainsFunc(findings, func(f Finding) bool {
		sameNode := f.Node == t.Node || f.Node == ""
		return sameNode && slices.Contains(f.fault.hides, t.ID) ||
			f.Node == t.Node && (f.ID == "vm-paused" || f.ID == "pool-full") ||
			t.ID == "operator-degraded" && (f.ID == "no-router" || f.ID == "operator-stuck" && f.subject == t.subject)
	})
}

// lost picks the fatal findings on nodes that the install cannot go on without.
func (e Evidence) lost(fatal []Finding) ([]Finding, report.Kind) {
	dead := func(n Node) bool { return slices.ContainsFunc(fatal, func(f Finding) bool { return f.Node == n.Name }) }
	// Once the control plane serves the API, the bootstrap node may have done all that it had to.
	handedOver := slices.ContainsFunc(e.serving(layout.PortAPI), func(b control.Backend) bool { return !b.Backup })
	workersLeft := slices.ContainsFunc(e.Nodes, func(n Node) bool { return n.Role == report.RoleWorker && !dead(n) })
	othersJoining := slices.ContainsFunc(e.Nodes, func(n Node) bool {
		return n.Role != report.RoleBootstrap && !dead(n) && n.Stage != report.StageReady
	})
	needed := map[report.Role]bool{
		report.RoleBootstrap: !handedOver,
		report.RoleMaster:    true,
		report.RoleWorker:    e.WorkersNeeded && !workersLeft || e.OperatorsDone && !othersJoining,
	}
	lost := slices.DeleteFunc(slices.Clone(fatal), func(f Finding) bool {
		// The step that installs a node reports its failure, and at the next `up` starts it again.
		return !slices.ContainsFunc(e.Nodes, func(n Node) bool { return n.Name == f.Node && needed[n.Role] && n.Stage != report.StageInstalling })
	})
	switch {
	case e.bootstrapping():
		return lost, report.KindBootstrap
	case e.OperatorsDone:
		return lost, report.KindUnsettled
	default:
		return lost, report.KindInstall
	}
}
