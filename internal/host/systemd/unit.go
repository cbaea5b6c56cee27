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
	// Power starts and stops the cluster when the host boots and shuts down. Stopping this unit stops the nodes.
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

// Name returns the unit's name. The two jobs use different prefixes, so the units of two clusters can never have
// the same name.
func (u Unit) Name() string {
	if u.Job == Power {
		return "upikit_power-" + u.Owner.Cluster + ".service"
	}
	return "upikit-" + u.Owner.Cluster + ".service"
}

// Path returns the path of the unit file.
func (u Unit) Path() string { return filepath.Join(unitDir, u.Name()) }

func (u Unit) file() hostfile.File { return hostfile.File{Path: u.Path(), Owner: u.Owner} }

func (u Unit) bootLink() string { return filepath.Join(unitDir, "multi-user.target.wants", u.Name()) }

// InstallReason returns the reason why the unit must be installed, or "" if it is up to date. An error means that it
// cannot be installed.
func (u Unit) InstallReason(ctx context.Context) (string, error) {
	want, err := u.text()
	if err != nil {
		return "", err
	}
	have, err := u.file().Read()
	if errors.Is(err, fs.ErrNotExist) {
		return u.Path() + " is missing", u.checkNotShadowing()
	}
	if errors.Is(err, hostfile.ErrForeign) {
		return "", nameConflictError(err)
	}
	if err != nil {
		return "", err
	}
	switch {
	case have != want:
		return u.Path() + " has changed", nil
	case !exists(u.bootLink()):
		return u.Name() + " is not enabled to start at boot", nil
	case !u.programIsCurrent(ctx):
		return u.Program() + " is missing or differs from the running upikit binary", nil
	}
	return "", nil
}

// checkNotShadowing returns an error if a package or a user has installed a unit with the same name in another
// directory. upikit's unit would override it.
func (u Unit) checkNotShadowing() error {
	for _, dir := range []string{"/run/systemd/system", "/run/systemd/transient", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system"} {
		if path := filepath.Join(dir, u.Name()); exists(path) {
			return nameConflictError(fmt.Errorf("%s already exists: %w", path, hostfile.ErrForeign))
		}
	}
	return nil
}

func nameConflictError(err error) error {
	return report.Errorf(report.KindHost, "%w", err).WithRemedy("Rename, unmask or remove that unit, or set a different metadata.name for this cluster.")
}

// Install copies the upikit binary, writes the unit file and enables the unit. It does not stop a running unit.
func (u Unit) Install(ctx context.Context) error {
	text, err := u.text()
	if err != nil {
		return err
	}
	if err := u.copyProgram(ctx); err != nil {
		return report.Errorf(report.KindHost, "could not copy upikit to %s: %w", u.Program(), err).
			WithRemedy("Make sure that %s is writable and has enough free space for a copy of upikit.", programDir)
	}
	// Disable the unit first and enable it last, so that an interrupted install is detected as incomplete.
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

// Remove deletes and stops the unit. It does not need Dir, and does not touch a unit that belongs to someone else.
// systemd is reloaded before the stop, so that the unit's ExecStop commands do not run.
func (u Unit) Remove(ctx context.Context) error {
	if _, err := u.file().Read(); err != nil && !u.runsWithoutFile(ctx) {
		_, err := u.file().Remove() // A temporary file may be left over.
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
	_, _ = systemctl(ctx, "reset-failed", u.Name()) // This fails if the unit is not loaded.
	return nil
}

// runsWithoutFile reports whether the unit's file was deleted manually. systemd keeps such a unit running.
func (u Unit) runsWithoutFile(ctx context.Context) bool {
	if exists(u.Path()) || !exists(u.Program()) || !Booted() {
		return false
	}
	path := u.property(ctx, "FragmentPath")
	return path == "" || path == u.Path()
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
