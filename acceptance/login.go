package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/kube/kubeconfig"
	"github.com/upikit/upikit/report"
)

// credentials is the document of `upikit credentials`.
type credentials struct {
	report.Credentials
	Users []report.Login
}

// login logs in as kubeadmin, and as each user whose password upikit made.
func (t *trial) login(ctx context.Context) ([]report.Part, error) {
	known, err := runJSON[credentials](ctx, t.upikit, "credentials")
	if err != nil {
		return nil, err
	}
	var parts []report.Part
	logins := append([]report.Login{{Username: known.Username, Password: known.Password}}, known.Users...)
	for i, login := range logins {
		if login.Password == "" {
			continue
		}
		// The report gives no user's name.
		name, want := fmt.Sprintf("user %d", i), login.Username
		if i == 0 {
			name, want = "kubeadmin", "kube:admin"
		}
		began := time.Now()
		loginErr := t.logIn(ctx, known.APIURL, login, want)
		// The later stages, and whoever looks into a failure, act as the admin.
		_, switchErr := t.oc(ctx, "config", "use-context", kubeconfig.AdminContext)
		if err := errors.Join(loginErr, switchErr); err != nil {
			return parts, err
		}
		parts = append(parts, report.Part{Name: name, Seconds: time.Since(began).Seconds()})
	}
	return parts, nil
}

// logIn also checks that the API then takes oc for that user.
func (t *trial) logIn(ctx context.Context, server string, login report.Login, want string) error {
	if _, err := t.oc(ctx, "login", server, "--username", login.Username, "--password", login.Password); err != nil {
		return err
	}
	user, err := t.oc(ctx, "auth", "whoami", "--output", "jsonpath={.status.userInfo.username}")
	if err == nil && strings.TrimSpace(user) != want {
		return fmt.Errorf("after logging in as %s, oc acts as %q", login.Username, user)
	}
	return err
}
