package state

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/upikit/upikit/report"
)

// Login is a user's password, with the hash that is stored in the cluster.
type Login struct {
	report.Login
	Hash string `json:"hash,omitempty"`
}

const loginsVersion = 1

type loginsFile struct {
	Version int     `json:"version"`
	Users   []Login `json:"users"`
}

// Logins reads the users' passwords. If permission is denied, it reads the copy of the user who ran sudo.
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
		return nil, wrapFileError("read the users' passwords", err)
	}
	var file loginsFile
	switch err := json.Unmarshal(data, &file); {
	case file.Version > loginsVersion:
		return nil, report.Errorf(report.KindHost, "%s was written by a newer version of upikit", path).WithRemedy("Use the newer version.")
	case err != nil:
		return nil, report.Errorf(report.KindHost, "%s is damaged", path).WithRemedy("Delete the file, then run `upikit up` to generate new passwords.")
	}
	return file.Users, nil
}

// Passwords lists the users' passwords and hashes, for a redactor.
func (p Paths) Passwords() (secrets []string) {
	logins, _ := p.Logins() // Ignore the error: passwords that cannot be read cannot be printed either.
	for _, login := range logins {
		secrets = append(secrets, login.Password, login.Hash)
	}
	return secrets
}

// SaveLogins replaces the users' passwords.
func (p Paths) SaveLogins(logins []Login) error {
	return WriteFile(p.loginsPath(), encodeLogins(logins), 0o600)
}

// EncodeSharedLogins returns the content for the SharedLogins file. The only secrets in it are the passwords that upikit
// generated.
func EncodeSharedLogins(logins []Login) []byte {
	shared := make([]Login, len(logins))
	for i, login := range logins {
		shared[i].Login = login.ForDisplay()
	}
	return encodeLogins(shared)
}

// ForDisplay returns the login without its hash. It also omits a password that came from the user's own file.
func (l Login) ForDisplay() report.Login {
	if l.PasswordFile != "" {
		l.Password = ""
	}
	return l.Login
}

func encodeLogins(logins []Login) []byte {
	data, _ := json.MarshalIndent(loginsFile{loginsVersion, logins}, "", "  ") // Encoding strings cannot fail.
	return append(data, '\n')
}
