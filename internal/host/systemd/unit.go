package systemd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/upikit/upikit/internal/host/hostfile"
	"github.com/upikit/upikit/report"
)

const unitDir = "/etc/systemd/system"

// Job is what a unit is for.
type Job int

// The jobs of a cluster's two units.
const (
	// Services runs `upikit serve`.
	Services Job = iota
	// Power passes the host's boot and shutdown on to the cluster. Stopping it stops the nodes.
	Power
)

// Unit is one of a cluster's units.
type Unit struct {
	Owner hostfile.Owner
	Job   Job
	// Dir is an absolute path: the cluster's serve directory, or for Power the state directory.
	Dir string
	// ImageStore is the absolute path where the services keep cached images, or "" if the cache is off.
	ImageStore string
}

// Name is the name that systemctl takes. The two differ before the cluster's name begins, so no two clusters' can clash.
func (u Unit) Name() string {
	if u.Job == Power {
		return "upikit_power-" + u.Owner.Cluster + ".service"
	}
	return "upikit-" + u.Owner.Cluster + ".service"
}

// Path is the unit's file.
func (u Unit) Path() string { return filepath.Join(unitDir, u.Name()) }

func (u Unit) file() hostfile.File { return hostfile.File{Path: u.Path(), Owner: u.Owner} }

func (u Unit) bootLink() string { return filepath.Join(unitDir, "multi-user.target.wants", u.Name()) }

// Fault says why the unit must be installed, and is empty if it need not be. With an error it cannot be.
func (u Unit) Fault(ctx context.Context) (string, error) {
	want, err := u.text()
	if err != nil {
		return "", err
	}
	have, err := u.file().Read()
	if errors.Is(err, fs.ErrNotExist) {
		return u.Path() + " is missing", u.refuseToShadow()
	}
	if errors.Is(err, hostfile.ErrForeign) {
		return "", taken(err)
	}
	if err != nil {
		return "", err
	}
	switch {
	case have != want:
		return u.Path() + " has changed", nil
	case !present(u.bootLink()):
		return u.Name() + " does not start at boot", nil
	case !u.programIsCurrent(ctx):
		return u.Program() + " is not this upikit", nil
	}
	return "", nil
}

// refuseToShadow looks where a package or a person may keep a unit of the same name.
func (u Unit) refuseToShadow() error {
	for _, dir := range []string{"/run/systemd/system", "/run/systemd/transient", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system"} {
		if path := filepath.Join(dir, u.Name()); present(path) {
			return taken(fmt.Errorf("%s exists, and %w", path, hostfile.ErrForeign))
		}
	}
	return nil
}

func taken(err error) error {
	return report.Errorf(report.KindHost, "%w", err).WithRemedy("Rename, unmask or remove that unit, or give this cluster another metadata.name.")
}

// Install writes the program and the unit, and has it start at boot. It stops nothing.
func (u Unit) Install(ctx context.Context) error {
	text, err := u.text()
	if err != nil {
		return err
	}
	if err := u.copyProgram(ctx); err != nil {
		return report.Errorf(report.KindHost, "copy upikit to %s: %w", u.Program(), err).
			WithRemedy("Make %s writable, with room for one copy of upikit.", programDir)
	}
	// The boot link goes first and comes back last, so an install that was cut short shows as a Fault.
	if err := hostfile.Delete(u.bootLink()); err != nil {
		return err
	}
	if err := u.file().Write(ctx, text); err != nil {
		return err
	}
	if _, err := systemctl(ctx, "daemon-reload"); err != nil {
		return err
	}
	_, err = systemctl(ctx, "enable", u.Name())
	return err
}

// Remove deletes the unit and ends it. It needs no Dir, and leaves a foreign unit alone.
// systemd is made to forget the file first, so that no stop command of it is run.
func (u Unit) Remove(ctx context.Context) error {
	if _, err := u.file().Read(); err != nil && !u.runsWithoutFile(ctx) {
		_, err := u.file().Remove() // a draft may be left
		return err
	}
	if err := hostfile.Delete(u.bootLink()); err != nil {
		return err
	}
	if _, err := u.file().Remove(); err != nil || !Booted() {
		return err
	}
	if _, err := systemctl(ctx, "daemon-reload"); err != nil {
		return err
	}
	if err := u.Stop(ctx); err != nil {
		return err
	}
	_, _ = systemctl(ctx, "reset-failed", u.Name()) // fails for a unit that is not loaded
	return nil
}

// runsWithoutFile recognises a unit whose file was deleted by hand. systemd keeps such a one running.
func (u Unit) runsWithoutFile(ctx context.Context) bool {
	if present(u.Path()) || !present(u.Program()) || !Booted() {
		return false
	}
	path := u.property(ctx, "FragmentPath")
	return path == "" || path == u.Path()
}

func present(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
