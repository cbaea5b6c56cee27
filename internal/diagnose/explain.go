package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/upikit/upikit/report"
)

// Explain returns a cluster's findings with a summary. If no finding is a likely cause, it suggests what to try next.
func Explain(e Evidence, redact func(string) string) report.Diagnosis {
	d := newDiagnosis(Cluster(e), redact)
	switch {
	case d.Known:
	case e.Status.Healthy:
		d.Summary = "No problems found: all nodes are ready and all operators are available and stable."
	case e.Status.Phase == report.PhasePreparing:
		d.Summary = "No known cause: no node has been started yet."
		d.Next = []string{"Run `upikit plan` to see the remaining steps.", "Run `upikit doctor` to check the host."}
	case e.Status.Phase == report.PhaseStopped:
		d.Summary = "The cluster has been stopped."
		d.Next = []string{e.startRemedy()}
	case e.Status.Phase == report.PhaseDestroying:
		d.Summary = "The cluster is partly destroyed."
		d.Next = []string{"Run `upikit destroy` to delete the rest."}
	case e.LibvirtDenied:
		d.Summary = "No cause was found, but this user is not allowed to check everything."
		d.Next = []string{"Run `upikit doctor` to check the host."}
	default:
		d.Summary = "No known cause. An install takes about 45 minutes, so this one may just need more time."
		d.Next = e.nextSteps()
	}
	return d
}

func (e Evidence) nextSteps() []string {
	next := e.installHints()
	behind := slices.IndexFunc(e.Nodes, func(n Node) bool {
		return e.shouldBeRunning(n) && n.Stage != report.StageReady && n.Stage != report.StageServing
	})
	if behind >= 0 {
		next = append(next, fmt.Sprintf("Run `upikit logs %s` to see what that node is doing.", e.Nodes[behind].Name))
	}
	if e.bootstrapping() {
		next = append(next, "Run `upikit ssh bootstrap -- journalctl -b -f -u bootkube.service` to follow the bootstrap log.")
	}
	if e.Status.APIAnswers {
		next = append(next, "Run `upikit oc -- get clusteroperators` to see what the cluster is waiting for.")
	}
	return append(next,
		"Run `upikit up` to continue the install, unless it is already running.",
		"Run `upikit gather` to create a bundle for a bug report.",
	)
}

// ExplainLogs is like Explain, for findings from saved logs.
func ExplainLogs(findings []Finding, lines int, redact func(string) string) report.Diagnosis {
	d := newDiagnosis(sortAndDeduplicate(findings), redact)
	if !d.Known {
		d.Summary = fmt.Sprintf("No known cause found in %s.", pluralize(lines, "line"))
		d.Next = []string{
			"Try a stuck node's serial console, the bootstrap node's `journalctl -b`, or the installer's .openshift_install.log.",
			"You can also pass the whole archive from `openshift-install gather bootstrap`.",
		}
	}
	return d
}

func newDiagnosis(findings []Finding, redact func(string) string) report.Diagnosis {
	d := report.Diagnosis{Findings: Public(findings, redact), Known: slices.ContainsFunc(findings, Finding.isProblem)}
	if d.Known {
		first := d.Findings[0]
		d.Summary = "Likely cause: " + strings.TrimPrefix(first.Node+": "+first.Message, ": ") + "."
	}
	return d
}

func pluralize(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}
