package ui

import (
	"fmt"
	"io"

	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/report"
)

// Installed prints the result of `up`.
func Installed(w io.Writer, s report.Summary) {
	if s.Next != "" {
		paused(w, s)
		return
	}
	if s.Changed {
		rows := [][]string{{"STEP", "TIME"}}
		for _, step := range s.Steps {
			took := duration(step.Seconds)
			if step.State == report.StepDone {
				took = "done before"
			}
			rows = append(rows, []string{step.ID, took})
		}
		fmt.Fprintln(w)
		table(w, append(rows, []string{"in all", duration(s.Seconds)}))
		fmt.Fprintln(w)
		Line(w, "Cluster %s (%s) is up.", s.Cluster, s.Release)
	} else {
		Line(w, "Cluster %s (%s) is up; nothing had to change.", s.Cluster, s.Release)
	}
	var rows [][]string
	// The person who ran sudo now has their own copy of the credentials.
	person := shellOf(w).AsPerson()
	if s.ConsoleURL != "" {
		rows = append(rows, []string{"  Console", s.ConsoleURL}, []string{"  Log in", person.Complete("as kubeadmin; `upikit credentials` prints the password")})
	}
	rows = append(rows, []string{"  Kubeconfig", "export KUBECONFIG=" + shell.Quote(s.Kubeconfig)}, []string{"  Try", person.Command("oc -- get nodes")})
	if !s.ImageCache {
		rows = append(rows, []string{"  Images", "with `cache: true` in lab.yaml, later installs download each only once"})
	}
	table(w, rows)
}

// paused prints the result of an `up` that was asked to stop early.
func paused(w io.Writer, s report.Summary) {
	Advice(w, "Stopped before %s. `upikit up` goes on from there, and `upikit explain %s` shows how to do it by hand.", s.Next, s.Next)
	if s.Manifests != "" {
		Line(w, "Until a node boots, root can edit the manifests in %s.", s.Manifests)
	}
}

// Stopped prints the result of `stop`.
func Stopped(w io.Writer, s report.Summary) {
	if s.Unfinished {
		Advice(w, "Cluster %s is stopped. `upikit up` continues its install, or says why it cannot.", s.Cluster)
	} else {
		Advice(w, "Cluster %s is stopped. `upikit start` brings it back.", s.Cluster)
	}
	if !s.StartBy.IsZero() {
		Line(w, "It can stay off until %s, when a certificate expires that it cannot recover by itself.", s.StartBy.Local().Format(minute))
	}
}
