package addons

import (
	"bytes"
	"context"
	"crypto/rand"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/bcrypt"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// logins gives the users of lab.yaml. One whose password is new has no hash yet.
// Hashes are kept, since a fresh one would differ and restart the login server.
func (in Installer) logins(stored []state.Login) ([]state.Login, error) {
	var logins []state.Login
	for _, user := range in.Wanted.Users {
		var old state.Login
		if i := slices.IndexFunc(stored, func(l state.Login) bool { return l.Username == user.Name }); i >= 0 {
			old = stored[i]
		}
		login := state.Login{Login: report.Login{Username: user.Name, Password: old.Password, PasswordFile: user.PasswordFile}}
		if user.PasswordFile != "" {
			var err error
			if login.Password, err = labconfig.ReadPassword(user.PasswordFile); err != nil {
				return nil, report.Errorf(report.KindConfig, "read the password of %s: %w", user.Name, err).WithRemedy("Check the passwordFile in lab.yaml.")
			}
		} else if old.Password == "" || old.PasswordFile != "" {
			login.Password = strings.ToLower(rand.Text())
		}
		if login.Password == old.Password {
			login.Hash = old.Hash
		}
		logins = append(logins, login)
	}
	return logins, nil
}

// loginChanges stores the passwords before the cluster gets them, so that none is ever lost.
func (in Installer) loginChanges(stored, logins []state.Login) []Change {
	shared, _ := os.ReadFile(in.State.SharedLogins())
	if slices.Equal(stored, logins) && (len(logins) == 0 || bytes.Equal(shared, state.Shareable(logins))) {
		return nil
	}
	return []Change{{What: "store the users' passwords", Chore: true, do: func(context.Context) error {
		for i, login := range logins {
			if login.Hash == "" {
				hash, err := bcrypt.GenerateFromPassword([]byte(login.Password), bcrypt.DefaultCost)
				if err != nil {
					return err
				}
				logins[i].Hash = string(hash)
			}
		}
		person := host.Caller()
		if err := person.MakeDir(in.State.Access()); err != nil {
			return err
		}
		if err := person.WriteFile(in.State.SharedLogins(), state.Shareable(logins), 0o600); err != nil {
			return err
		}
		return in.State.SaveLogins(logins)
	}}}
}

func htpasswd(logins []state.Login) string {
	var file strings.Builder
	for _, login := range logins {
		file.WriteString(login.Username + ":" + login.Hash + "\n")
	}
	return file.String()
}
