package ui

import (
	"cmp"
	"io"
	"time"

	"github.com/upikit/upikit/internal/kube/csr"
)

// Requests prints certificate signing requests, and whether each pending one matches the plan.
func Requests(w io.Writer, requests []csr.Request) {
	if len(requests) == 0 {
		Line(w, "There are no certificate signing requests.")
		return
	}
	rows := [][]string{{"NAME", "AGE", "NODE", "KIND", "STATE", "VERDICT"}}
	for _, r := range requests {
		verdict := ""
		if r.State == csr.StatePending {
			verdict = choose(r.Fits, "matches the plan", r.Reason)
		}
		rows = append(rows, []string{r.Name, time.Since(r.Created).Round(time.Second).String(), cmp.Or(r.Node, "-"), r.Kind, r.State, verdict})
	}
	table(w, rows)
}
