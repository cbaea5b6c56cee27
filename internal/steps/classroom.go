package steps

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// handBase is a base volume that a student made. Unlike upikit's own, it goes with the cluster.
func handBase(r state.Record) string { return r.Names().VolumePrefix() + "base.qcow2" }

// Enrol enters in the ledger all that a student may make, so that `destroy` will find it.
func (w *World) Enrol() error {
	if err := w.ensureOwnKey(); err != nil {
		return err
	}
	return w.State.Update(func(r *state.Record) {
		if !r.Plan.Virtual() {
			return
		}
		if r.Plan.NAT() {
			r.Enter(state.PhaseIntended,
				state.Object{Host: r.Libvirt.URI, Kind: state.KindNetwork, Name: r.Names().Network()},
				state.Object{Host: r.Libvirt.URI, Kind: state.KindVolume, Name: handBase(*r), Pool: r.Libvirt.Pool})
		}
		for _, node := range r.Plan.Nodes {
			if !node.External && (node.Role != report.RoleBootstrap || r.Generation.BootstrapComplete.IsZero()) {
				m := machine{Node: node, record: *r}
				r.Enter(state.PhaseIntended, m.objects(m.volumeNames())...)
			}
		}
	})
}

// LayOut puts in the student's directory the given files, and whatever upikit has done for them.
func (w *World) LayOut(given map[string][]byte) error {
	dir, record := w.State.Hand(), w.State.Record()
	for name, data := range given {
		path := filepath.Join(dir, name)
		// A file's age says whether the student's work came after it.
		if stored, _ := os.ReadFile(path); !bytes.Equal(stored, data) {
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), state.WriteFile(path, data, 0o600)); err != nil {
				return err
			}
		}
	}
	if err := errors.Join(os.MkdirAll(filepath.Join(dir, "bin"), 0o700), os.MkdirAll(string(w.State.Current()), 0o700)); err != nil {
		return err
	}
	for name, target := range map[string]string{"install": string(w.State.Current()), installerAtHand: record.Release.Installer, clientAtHand: record.Release.Client} {
		if path := filepath.Join(dir, name); target != "" && target != path {
			if err := renameio.Symlink(target, path); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *World) webRoot() string { return filepath.Join(w.State.Hand(), "www") }

// Stage copies the files that exist so far to where a web server that is not upikit's can take them from.
func (w *World) Stage() error {
	config := w.servicesConfig()
	for name, source := range w.servedFiles(config) {
		if err := stage(source, filepath.Join(w.webRoot(), name), strings.HasPrefix(name, "boot/")); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if config.BootstrapDone {
		return os.RemoveAll(filepath.Join(w.webRoot(), bootstrapFile))
	}
	return nil
}

// stage makes a copy that anyone who can enter the directory can read. A large file of the same size is taken to be the same.
func stage(source, target string, large bool) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	want, err := from.Stat()
	if err != nil {
		return err
	}
	if have, err := os.Stat(target); err == nil && large && have.Size() == want.Size() {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	to, err := renameio.NewPendingFile(target, renameio.WithTempDir(filepath.Dir(target)), renameio.WithStaticPermissions(0o644))
	if err != nil {
		return err
	}
	defer func() { _ = to.Cleanup() }()
	if _, err := io.Copy(to.File, from); err != nil {
		return err
	}
	return to.CloseAtomicallyReplace()
}
