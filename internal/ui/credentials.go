package ui

import (
	"cmp"
	"io"

	"github.com/upikit/upikit/report"
)

// Credentials prints the cluster's URLs and the kubeadmin login.
func Credentials(w io.Writer, c report.Credentials) {
	rows := [][]string{
		{"Console", cmp.Or(c.ConsoleURL, "-")}, {"API", c.APIURL}, {"Username", c.Username}, {"Password", c.Password},
		{"Kubeconfig", cmp.Or(c.Kubeconfig, shellOf(w).Complete("run `upikit kubeconfig` to print it"))},
	}
	if c.LoginCommand != "" {
		rows = append(rows, []string{"Log in", c.LoginCommand})
	}
	table(w, rows)
}

// Logins prints the users from lab.yaml, if there are any. Call it after Credentials.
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
