package state

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"time"

	"github.com/upikit/upikit/report"
)

// Addons is what the cluster itself cannot say of the work done on it. Copies of a
// record share its maps, so they are only ever replaced whole: see With.
type Addons struct {
	// Directories counts, for each node, the volume directories that have been given out.
	Directories map[string]int `json:"directories,omitempty"`
	// Rollouts has the operators that were given work and not yet seen to settle,
	// each with the time at which it had last begun or ended progressing.
	Rollouts map[string]time.Time `json:"rollouts,omitempty"`
	// Applied is a digest of the objects of lab.yaml's `apply`.
	Applied string `json:"applied,omitempty"`
	// Hooks has a digest of each hook that has succeeded.
	Hooks map[string]string `json:"hooks,omitempty"`
}

// With copies a map, and sets one key in the copy.
func With[V any](old map[string]V, key string, value V) map[string]V {
	next := make(map[string]V, len(old)+1)
	maps.Copy(next, old)
	next[key] = value
	return next
}

// Login is a user's password, with the hash that the cluster gets.
type Login struct {
	report.Login
	Hash string `json:"hash,omitempty"`
}

const loginsVersion = 1

type loginsFile struct {
	Version int     `json:"version"`
	Users   []Login `json:"users"`
}

// loginsPath is outside the generations, so that passwords outlast a rebuild.
func (p Paths) loginsPath() string { return p.join("private", "users.json") }

// SharedLogins is the copy of the users' passwords that belongs to the person who ran sudo.
func (p Paths) SharedLogins() string { return p.join("access", "users.json") }

// Logins reads the users' passwords or, for the person who ran sudo, their copy.
func (p Paths) Logins() ([]Login, error) {
	path := p.loginsPath()
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrPermission) {
		path = p.SharedLogins()
		data, err = os.ReadFile(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, explain("read the users' passwords", err)
	}
	var file loginsFile
	switch err := json.Unmarshal(data, &file); {
	case file.Version > loginsVersion:
		return nil, report.Errorf(report.KindHost, "%s was written by a newer upikit", path).WithRemedy("Use that one.")
	case err != nil:
		return nil, report.Errorf(report.KindHost, "%s is damaged", path).WithRemedy("Delete it, and `upikit up` makes new passwords.")
	}
	return file.Users, nil
}

// Passwords lists what a redactor must know of the users.
func (p Paths) Passwords() (secrets []string) {
	logins, _ := p.Logins() // what cannot be read cannot be shown either
	for _, login := range logins {
		secrets = append(secrets, login.Password, login.Hash)
	}
	return secrets
}

// SaveLogins replaces the users' passwords.
func (p Paths) SaveLogins(logins []Login) error {
	return WriteFile(p.loginsPath(), encodeLogins(logins), 0o600)
}

// Shareable is the content of SharedLogins. Of the secrets, it has only the passwords that upikit made.
func Shareable(logins []Login) []byte {
	shared := make([]Login, len(logins))
	for i, login := range logins {
		shared[i].Login = login.Shown()
	}
	return encodeLogins(shared)
}

// Shown leaves out a password that the person has in a file of their own.
func (l Login) Shown() report.Login {
	if l.PasswordFile != "" {
		l.Password = ""
	}
	return l.Login
}

func encodeLogins(logins []Login) []byte {
	data, _ := json.MarshalIndent(loginsFile{loginsVersion, logins}, "", "  ") // strings always can be
	return append(data, '\n')
}
