package ui

import (
	"cmp"
	"io"

	"github.com/upikit/upikit/report"
)

// Credentials prints the secrets that were asked for.
func Credentials(w io.Writer, c report.Credentials) {
	rows := [][]string{
		{"Console", cmp.Or(c.ConsoleURL, "-")}, {"API", c.APIURL}, {"Username", c.Username}, {"Password", c.Password},
		{"Kubeconfig", cmp.Or(c.Kubeconfig, shellOf(w).Complete("`upikit kubeconfig` prints it"))},
	}
	if c.LoginCommand != "" {
		rows = append(rows, []string{"Log in", c.LoginCommand})
	}
	table(w, rows)
}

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
