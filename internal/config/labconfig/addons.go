package labconfig

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/internal/text/textfile"
)

const (
	maxUsers = 200
	// maxPassword is as many bytes as bcrypt reads.
	maxPassword = 72
)

// Addons is what makes an installed cluster ready to use.
type Addons struct {
	// NoStorage and NoRegistry are `storage: false` and `registry: false`.
	NoStorage, NoRegistry bool
	Users                 []User
	// Apply lists files and directories of objects.
	Apply []string
}

// User logs in with a password. Without a PasswordFile, upikit makes one.
type User struct {
	Name, PasswordFile string
	Admin              bool
}

// Hook is a program that runs once a step is done.
type Hook struct{ After, Run string }

// HookPoints lists the steps that a hook can follow.
func HookPoints() []string {
	var points []string
	for _, id := range stepid.Up() {
		// Most runs lack these two.
		if id != stepid.Expose && id != stepid.RemoveWorkers {
			points = append(points, string(id))
		}
	}
	return points
}

func (l *Lab) readAddons(top yamldoc.Fields) {
	l.Addons.NoStorage, l.Addons.NoRegistry = isOff(top.Get("storage")), isOff(top.Get("registry"))
	l.Addons.Apply = paths(top.Get("apply"))
	users := top.Get("users").Items()
	if len(users) > maxUsers {
		top.Get("users").Errorf("Use an identity provider of your own for so many.", "more than %d users", maxUsers)
		users = nil
	}
	for _, item := range users {
		l.readUser(item)
	}
	for _, item := range top.Get("hooks").Items() {
		l.readHook(item)
	}
}

func isOff(v yamldoc.Value) bool {
	on, stated := v.Bool()
	return stated && !on
}

func paths(v yamldoc.Value) (all []string) {
	for _, item := range v.Items() {
		if written, ok := item.Text(); ok {
			if path, _, ok := item.Resolve(written); ok {
				all = append(all, path)
			}
		}
	}
	return all
}

func (l *Lab) readUser(item yamldoc.Value) {
	var user User
	// A bare word can only be the name.
	name := item
	if item.IsMap() {
		fields := fieldsOf(item, "name", "passwordFile", "admin")
		name = fields.Get("name")
		user.Admin, _ = fields.Get("admin").Bool()
		user.PasswordFile = passwordFile(fields.Get("passwordFile"))
	}
	user.Name = matching(name, `^[A-Za-z0-9][\w.@-]{0,62}$`, "a user's name", "dev or ann.lee")
	switch {
	case !name.Present():
		item.Errorf("Add `name: dev`.", "a user needs a name")
	case user.Name == "kubeadmin":
		name.Errorf("Choose another name, with `admin: true`.", "kubeadmin is the installer's own user")
	case slices.ContainsFunc(l.Addons.Users, func(other User) bool { return other.Name == user.Name }):
		name.Errorf("Keep one of the two.", "the user %s is listed twice", user.Name)
	case user.Name != "":
		l.Addons.Users = append(l.Addons.Users, user)
	}
}

func passwordFile(v yamldoc.Value) string {
	written, ok := v.Text()
	if !ok {
		return ""
	}
	path, ok := v.File(written)
	// One that root alone can read is for `up` to judge.
	if _, err := ReadPassword(path); ok && err != nil && !errors.Is(err, fs.ErrPermission) {
		v.Errorf("Put the password alone on the file's first line.", "%v", err)
	}
	return path
}

// ReadPassword gives the first line of a file.
func ReadPassword(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	// This is enough to see that a line is too long, also in UTF-16.
	start, err := io.ReadAll(io.LimitReader(file, 4*maxPassword))
	if err != nil {
		return "", err
	}
	text, hasStrays := textfile.Decode(start)
	line, _, _ := strings.Cut(text, "\n")
	if hasStrays && strings.ContainsAny(line, textfile.Replacement+"\x00") {
		return "", errors.New("the password is not valid UTF-8 text; save the file as UTF-8")
	}
	if line == "" || len(line) > maxPassword {
		return "", errors.New("a password is 1 to 72 bytes of UTF-8 text")
	}
	return line, nil
}

func (l *Lab) readHook(item yamldoc.Value) {
	hook, run := Hook{After: "addons"}, item
	if item.IsMap() {
		fields := fieldsOf(item, "after", "run")
		if after, ok := fields.Get("after").OneOf(HookPoints()...); ok {
			hook.After = after
		}
		run = fields.Get("run")
	}
	if !run.Present() {
		item.Errorf("Add `run: ./seed.sh`.", "a hook needs a program")
	}
	written, ok := run.Text()
	if !ok {
		return
	}
	path, info, ok := run.Resolve(written)
	hook.Run = path
	switch {
	case !ok:
	case !info.Mode().IsRegular() || info.Mode()&0o111 == 0:
		run.Errorf("Name a script, and run `chmod +x` on it.", "%s is not an executable file", yamldoc.Quote(written))
	case slices.Contains(l.Hooks, hook):
		run.Errorf("Keep one of the two.", "the hook is listed twice")
	default:
		l.Hooks = append(l.Hooks, hook)
	}
}
