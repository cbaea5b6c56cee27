package services

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/state"
)

// servedFiles maps each name on the web server to the path of its source file.
func servedFiles(cluster *state.Cluster) map[string]string {
	record := cluster.Record()
	paths := cluster.Current()
	files := map[string]string{"master.ign": paths.RoleConfig("master"), "worker.ign": paths.RoleConfig("worker")}
	if record.Generation.BootstrapComplete.IsZero() {
		files[control.BootstrapFile] = paths.RoleConfig("bootstrap")
	}
	for _, node := range record.PlanWithLeaving().Nodes {
		for _, name := range control.NodeFiles(node) {
			files[name] = filepath.Join(paths.Configs(), name)
		}
	}
	if record.PlanWithLeaving().NeedsLive() {
		files[control.KernelFile] = record.Live.Kernel
		files[control.InitramfsFile] = record.Live.Initramfs
		files[control.RootfsFile] = record.Live.Rootfs
	}
	return files
}

func (s Setup) publish(config control.Config) error {
	for name, path := range servedFiles(s.State) {
		if slices.Contains(control.BootFiles(), name) {
			if err := s.dir().PublishLarge(name, path); err != nil {
				return err
			}
			continue
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := s.dir().Publish(name, data); err != nil {
			return err
		}
	}
	if config.BootstrapDone {
		return s.dir().Unpublish(control.BootstrapFile)
	}
	return nil
}

func webRoot(cluster *state.Cluster) string { return filepath.Join(cluster.ManualDir(), "www") }

// StageFiles copies the files that exist so far to a directory from which an external web server can serve them.
func StageFiles(cluster *state.Cluster) error {
	for name, source := range servedFiles(cluster) {
		err := stageFile(source, filepath.Join(webRoot(cluster), name), slices.Contains(control.BootFiles(), name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if !cluster.Record().Generation.BootstrapComplete.IsZero() {
		return os.RemoveAll(filepath.Join(webRoot(cluster), control.BootstrapFile))
	}
	return nil
}

// stageFile creates a world-readable copy of source. A large file is not copied again if the target has the same
// size.
func stageFile(source, target string, large bool) error {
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
