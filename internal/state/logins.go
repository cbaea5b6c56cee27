package state

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/upikit/upikit/report"
)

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
