package ui

import (
	"cmp"
	"fmt"
	"io"

	"github.com/upikit/upikit/report"
)

// Logins prints lab.yaml's users, if there are any, to follow Credentials.
func Logins(w io.Writer, logins []report.Login) {
	if len(logins) == 0 {
		return
	}
	rows := [][]string{nil, {"USER", "PASSWORD"}}
	for _, login := range logins {
		rows = append(rows, []string{login.Username, cmp.Or(login.Password, "in "+login.PasswordFile)})
	}
	table(w, rows)
}

// Verification prints how each part of `verify` went.
func Verification(w io.Writer, v report.Verification) {
	var rows [][]string
	for _, part := range v.Parts {
		outcome := fmt.Sprintf("ok in %.1f s", part.Seconds)
		if part.Skipped != "" {
			outcome = "skipped: " + part.Skipped
		}
		rows = append(rows, []string{part.Name, outcome})
	}
	table(w, rows)
	Line(w, "The app answered at %s, and has been deleted.", v.URL)
}
