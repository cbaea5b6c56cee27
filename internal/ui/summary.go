package ui

import (
	"fmt"
	"io"
	"slices"

	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/report"
)

// Installed prints the result of `up`.
func Installed(w io.Writer, s report.Summary) {
	if s.Next != "" {
		printPaused(w, s)
		return
	}
	if s.Changed {
		rows := [][]string{{"STEP", "TIME"}}
		for _, step := range s.Steps {
			took := duration(step.Seconds)
			if step.State == report.StepDone {
				took = "already done"
			}
			rows = append(rows, []string{step.ID, took})
		}
		fmt.Fprintln(w)
		table(w, append(rows, []string{"total", duration(s.Seconds)}))
		fmt.Fprintln(w)
		Line(w, "Cluster %s (%s) is up.", s.Cluster, s.Release)
	} else {
		Line(w, "Cluster %s (%s) is up; nothing was changed.", s.Cluster, s.Release)
	}
	var rows [][]string
	// The person who ran sudo now has their own copy of the credentials.
	person := shellOf(w).AsPerson()
	if s.ConsoleURL != "" {
		rows = append(rows, []string{"  Console", s.ConsoleURL}, []string{"  Log in", person.Complete("as kubeadmin; run `upikit credentials` to see the password")})
	}
	rows = append(rows, []string{"  Kubeconfig", "export KUBECONFIG=" + shell.Quote(s.Kubeconfig)}, []string{"  Try", person.Command("oc -- get nodes")})
	if !s.ImageCache && ranInstall(s) {
		rows = append(rows, []string{"  Tip", "set `cache: true` in lab.yaml to download each container image only once"})
	}
	table(w, rows)
}

// ranInstall reports whether the command installed the cluster, and did not only start or change it.
// It looks at the wait for bootstrap, because the later waits run again after every start.
func ranInstall(s report.Summary) bool {
	return slices.ContainsFunc(s.Steps, func(step report.Step) bool {
		return step.ID == string(stepid.WaitBootstrap) && step.State == report.StepApplied
	})
}

// printPaused prints the result of an `up` that was asked to stop early.
func printPaused(w io.Writer, s report.Summary) {
	Advice(w, "Stopped before step %s. Run `upikit up` to continue, or `upikit explain %[1]s` to see how to do the step by hand.", s.Next)
	if s.Manifests != "" {
		Line(w, "You can edit the manifests in %s as root until the first node boots.", s.Manifests)
	}
}

// Stopped prints the result of `stop` and `suspend`.
func Stopped(w io.Writer, s report.Summary) {
	switch {
	case s.Suspended:
		Advice(w, "Cluster %s is suspended. Run `upikit start` to resume it.", s.Cluster)
	case s.Unfinished:
		Advice(w, "Cluster %s is stopped. Its install has not finished. Run `upikit up` to continue the install, if that is still possible.", s.Cluster)
	default:
		Advice(w, "Cluster %s is stopped. Run `upikit start` to start it again.", s.Cluster)
	}
	if !s.StartBy.IsZero() {
		Line(w, "Start it before %s. A certificate expires then, and the cluster cannot recover from that automatically.", s.StartBy.Local().Format(timeLayout))
	}
}
