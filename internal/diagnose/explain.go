package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/upikit/upikit/report"
)

// Explain gives a cluster's findings with a verdict, and where none is a cause, what to try next.
func Explain(e Evidence, redact func(string) string) report.Diagnosis {
	d := newDiagnosis(Cluster(e), redact)
	switch {
	case d.Known:
	case e.Status.Healthy:
		d.Summary = "Nothing is wrong: every node is ready and every operator has settled."
	case e.Status.Phase == report.PhasePreparing:
		d.Summary = "No known cause: no node has been started yet."
		d.Next = []string{"`upikit plan` shows the steps that are left.", "`upikit doctor` checks the host."}
	case e.Status.Phase == report.PhaseStopped:
		d.Summary, d.Next = "The cluster has been stopped.", []string{e.startRemedy()}
	case e.Status.Phase == report.PhaseDestroying:
		d.Summary, d.Next = "The cluster is partly destroyed.", []string{"`upikit destroy` finishes that."}
	case e.LibvirtDenied:
		d.Summary = "No cause was found, but this user is not allowed to check everything."
		d.Next = []string{"`upikit doctor` checks the host."}
	default:
		d.Summary, d.Next = "No known cause. An install takes about 45 minutes, and this one may only need time.", e.nextSteps()
	}
	return d
}

func (e Evidence) nextSteps() []string {
	next := e.installHints()
	behind := slices.IndexFunc(e.Nodes, func(n Node) bool {
		return e.shouldBeRunning(n) && n.Stage != report.StageReady && n.Stage != report.StageServing
	})
	if behind >= 0 {
		next = append(next, fmt.Sprintf("`upikit logs %s` shows what that node is doing.", e.Nodes[behind].Name))
	}
	if e.bootstrapping() {
		next = append(next, "`upikit ssh bootstrap -- journalctl -b -f -u bootkube.service` follows the bootstrap.")
	}
	if e.Status.APIAnswers {
		next = append(next, "`upikit oc -- get clusteroperators` shows what the cluster is waiting for.")
	}
	return append(next, "`upikit up` goes on with the install, unless it is running.", "`upikit gather` makes a bundle for a bug report.")
}

// ExplainLogs does the same for the findings of saved logs.
func ExplainLogs(findings []Finding, lines int, redact func(string) string) report.Diagnosis {
	d := newDiagnosis(sortAndDeduplicate(findings), redact)
	if !d.Known {
		d.Summary = fmt.Sprintf("No known cause in the %s read.", pluralize(lines, "line"))
		d.Next = []string{
			"Try a stuck node's serial console, the bootstrap node's `journalctl -b`, or the installer's .openshift_install.log.",
			"The archive from `openshift-install gather bootstrap` can be given whole.",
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
