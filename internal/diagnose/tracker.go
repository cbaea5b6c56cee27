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
	// fatalDelay is how long a fatal finding must stand, so that the last boot's is not taken for this one's.
	fatalDelay = 6 * time.Second
	// clearDelay is how long a finding must be gone to have cleared.
	clearDelay = 6 * time.Second
)

// Tracker follows a cluster's findings over time. Its zero value is ready for use.
type Tracker struct {
	open map[string]*trackedFinding
	// reportedNotes has the notes already given, which are not given again however often they return.
	reportedNotes map[string]bool
}

type trackedFinding struct {
	Finding
	began, lastSeen time.Time
	reportedSeverity        report.Severity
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
		t.open, t.reportedNotes = map[string]*trackedFinding{}, map[string]bool{}
	}
	var news News
	var fatal []Finding
	findings := Cluster(e)
	for _, finding := range findings {
		key := finding.key()
		entry := t.open[key]
		if entry == nil {
			entry = &trackedFinding{began: e.Now}
			t.open[key] = entry
		}
		if finding.Since.IsZero() {
			finding = finding.withSince(entry.began)
		}
		entry.Finding, entry.lastSeen = finding, e.Now
		stood := e.Now.Sub(entry.began)
		note := key
		if finding.fault.expected {
			note = finding.ID // once for all nodes
		}
		if stood >= finding.reportDelay && !finding.onRequestOnly && severityRank(finding.Severity) > severityRank(entry.reportedSeverity) && (finding.isProblem() || !t.reportedNotes[note]) {
			entry.reportedSeverity, t.reportedNotes[note] = finding.Severity, true
			news.Found = append(news.Found, finding)
		}
		if finding.fault.fatal && stood >= fatalDelay {
			fatal = append(fatal, finding)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(t.open)) {
		switch entry := t.open[key]; {
		case entry.lastSeen.Equal(e.Now):
		case entry.reportedSeverity == "" || entry.fault.expected:
			delete(t.open, key)
		case entry.cannotBeChecked(e, findings):
			// Should it show again, it must stand anew before it is fatal.
			entry.began = e.Now
		case e.Now.Sub(entry.lastSeen) >= clearDelay:
			delete(t.open, key)
			news.Cleared = append(news.Cleared, entry.Finding)
		}
	}
	news.Fatal, news.Kind = e.blockingFindings(fatal)
	return news
}

// cannotBeChecked says that a finding is out of sight, rather than over.
func (t *trackedFinding) cannotBeChecked(e Evidence, findings []Finding) bool {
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

// blockingFindings picks the fatal findings on nodes that the install cannot go on without.
func (e Evidence) blockingFindings(fatal []Finding) ([]Finding, report.Kind) {
	dead := func(n Node) bool { return slices.ContainsFunc(fatal, func(f Finding) bool { return f.Node == n.Name }) }
	// Once the control plane serves the API, the bootstrap node may have done all that it had to.
	handedOver := slices.ContainsFunc(e.healthyBackends(layout.PortAPI), func(b control.Backend) bool { return !b.Backup })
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
