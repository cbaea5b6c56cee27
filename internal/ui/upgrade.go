package ui

import (
	"cmp"
	"fmt"
	"io"

	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/report"
)

// Upgrade prints the result of `upgrade`.
func Upgrade(w io.Writer, u report.Upgrade) {
	switch {
	case len(u.Path) == 0 && !u.Changed:
		Line(w, "Cluster %s already runs %s; nothing was changed.", u.Cluster, u.Release)
	case u.DryRun:
		printDryRun(w, u)
	default:
		Line(w, "Cluster %s now runs %s.", u.Cluster, u.Release)
		for _, hop := range u.Path {
			if hop.Snapshot != "" {
				Advice(w, "To go back to %s, run `upikit snapshot restore %s`.", hop.From, hop.Snapshot)
			}
		}
	}
}

func printDryRun(w io.Writer, u report.Upgrade) {
	rows := [][]string{{"FROM", "TO", "SNAPSHOT", "SIGNATURE"}}
	for _, hop := range u.Path {
		signature := choose(hop.Unverified == "", "good", "not verified")
		rows = append(rows, []string{hop.From, hop.To, cmp.Or(hop.Snapshot, "-"), choose(hop.Begun, "-", signature)})
	}
	table(w, rows)
	fmt.Fprintln(w)
	for _, hop := range u.Path {
		if hop.Unverified != "" {
			Line(w, "The upgrade to %s requires your confirmation, or --allow-unverified: %s.", hop.To, hop.Unverified)
		}
	}
	for _, gate := range u.Gates {
		Line(w, "An admin gate requires your confirmation, or --acknowledge %s: %s", shell.Quote(gate.Name), gate.Text)
	}
	Findings(w, u.Blockers)
	switch first := u.Path[0]; {
	case first.Begun:
		Advice(w, "The upgrade to %s has already begun. Run `upikit upgrade` to follow it.", first.To)
	case len(u.Blockers) > 0:
		Line(w, "The upgrade to %s is blocked. Nothing was changed.", first.To)
	default:
		Line(w, "Nothing blocks the upgrade to %s. To start it, run the command again without --dry-run.", first.To)
	}
}

// listedRelease returns a cluster's release for `list`, with the target of an unfinished upgrade.
func listedRelease(c report.Cluster) string {
	switch c.UpgradingTo {
	case "":
		return cmp.Or(c.Release, "-")
	case c.Release:
		return c.Release + " (upgrading the nodes)"
	}
	return c.Release + " (upgrading to " + c.UpgradingTo + ")"
}
