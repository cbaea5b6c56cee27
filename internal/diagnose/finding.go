package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/report"
)

// fault is the wording of one thing that can go wrong. In cause and cure, {node} stands
// for the node's name and {it} for the port, operator or request concerned. A rule fills in
// {virsh}, which is virsh for the node's hypervisor, and {control}, a control-plane node.
type fault struct {
	id          string
	severity    report.Severity
	message, remedy string
	// fatal marks what a node never gets over by itself.
	fatal bool
	// expected marks what a healthy install does too, and only looks like a fault.
	expected bool
	// hides lists the vaguer faults of the same node that this one explains.
	hides []string
}

// Finding is a fault that was found.
type Finding struct {
	report.Finding
	fault fault
	// subject tells apart one node's findings of one fault.
	subject string
	// reportDelay is how long it must be seen before a Tracker tells of it.
	reportDelay time.Duration
	// onRequestOnly findings are shown only when asked for.
	onRequestOnly bool
}

func (f fault) newFinding(node, subject string, evidence ...string) Finding {
	fill := strings.NewReplacer("{node}", cmp.Or(node, "NODE"), "{it}", subject).Replace
	evidence = slices.DeleteFunc(slices.Clone(evidence), func(line string) bool { return line == "" })
	return Finding{fault: f, subject: subject, Finding: report.Finding{
		Severity: f.severity, ID: f.id, Node: node, Message: fill(f.message), Remedy: fill(f.remedy), Evidence: evidence,
	}}
}

func (f Finding) withSince(t time.Time) Finding {
	f.Since = t.UTC().Truncate(time.Second)
	return f
}

func (f Finding) withDelay(hold time.Duration) Finding {
	f.reportDelay = hold
	return f
}

func (f Finding) key() string { return f.ID + " " + f.Node + " " + f.File + " " + f.subject }

func (f Finding) isProblem() bool { return f.Severity != report.SeverityInfo }

func severityRank(s report.Severity) int {
	return slices.Index([]report.Severity{report.SeverityInfo, report.SeverityWarning, report.SeverityError}, s)
}

// sortAndDeduplicate puts the gravest first, and drops repeats and what another finding explains.
func sortAndDeduplicate(findings []Finding) []Finding {
	slices.SortStableFunc(findings, func(a, b Finding) int { return severityRank(b.Severity) - severityRank(a.Severity) })
	hidden := make([]bool, len(findings))
	for i, vague := range findings {
		for j, precise := range findings {
			sameNode := precise.File == vague.File && (precise.Node == vague.Node || precise.Node == "")
			if precise.isProblem() && sameNode && slices.Contains(precise.fault.hides, vague.ID) {
				hidden[i] = true
				findings[j].fault.fatal = findings[j].fault.fatal || vague.fault.fatal && vague.isProblem()
			}
		}
	}
	var kept []Finding
	seen := map[string]bool{}
	for i, finding := range findings {
		if !hidden[i] && !seen[finding.key()] {
			kept, seen[finding.key()] = append(kept, finding), true
		}
	}
	return kept
}

// Public gives findings as they may be shown: without secrets, and with long lines cut short.
func Public(findings []Finding, redact func(string) string) []report.Finding {
	public := make([]report.Finding, len(findings))
	for i, finding := range findings {
		public[i] = finding.Finding
		public[i].Message, public[i].Evidence = redact(finding.Message), nil
		for _, line := range finding.Evidence {
			// Cutting first could leave half a secret that no longer looks like one.
			public[i].Evidence = append(public[i].Evidence, truncateMiddle(redact(line)))
		}
	}
	return public
}

// truncateMiddle keeps both ends, since a wrapped error has its cause last.
func truncateMiddle(line string) string {
	const half = 200
	runes := []rune(line)
	if len(runes) <= 2*half {
		return line
	}
	return string(runes[:half]) + " ... " + string(runes[len(runes)-half:])
}
