package state

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/upikit/upikit/internal/services/control"
)

// fixtureStore returns a copy of the sample state directory for a format version.
func fixtureStore(t *testing.T, format int) Store {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(fmt.Sprintf("testdata/format-%d", format))); err != nil {
		t.Fatalf("each format needs a fixture (CONTRIBUTING.md): %v", err)
	}
	return Store(dir)
}

func filesOf(t *testing.T, store Store) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, filepath.WalkDir(string(store), func(path string, entry fs.DirEntry, err error) error {
		// The lock file contains only the name of the last command.
		if err != nil || entry.IsDir() || entry.Name() == "lock" {
			return err
		}
		data, err := os.ReadFile(path)
		files[path] = string(data)
		return err
	}))
	return files
}

// missingFrom lists the paths of the JSON values in stored that are missing or different in written.
func missingFrom(written, stored any, path string) (lost []string) {
	switch stored := stored.(type) {
	case map[string]any:
		object, _ := written.(map[string]any)
		for key, value := range stored {
			lost = append(lost, missingFrom(object[key], value, path+"."+key)...)
		}
	case []any:
		list, _ := written.([]any)
		if len(list) != len(stored) {
			return []string{path}
		}
		for i, value := range stored {
			lost = append(lost, missingFrom(list[i], value, fmt.Sprintf("%s[%d]", path, i))...)
		}
	default:
		if written != stored && path != ".version" {
			return []string{path}
		}
	}
	return lost
}

func TestEveryFormatOpensWithoutDataLoss(t *testing.T) {
	for format := 1; format <= formatVersion; format++ {
		store := fixtureStore(t, format)
		before := filesOf(t, store)
		cluster, err := store.Open("okd", "up")
		must(t, err)
		t.Cleanup(cluster.Close)
		must(t, cluster.Update(func(r *Record) { r.Destroying = true }))
		must(t, cluster.RemoveUnusedGenerations())
		after := filesOf(t, store)
		path := cluster.Paths.record()
		var stored, written any
		must(t, json.Unmarshal([]byte(before[path]), &stored))
		must(t, json.Unmarshal([]byte(after[path]), &written))
		if lost := missingFrom(written, stored, ""); len(lost) > 0 || after[path] == before[path] {
			t.Errorf("format %d: the record was not written, or lost %v", format, lost)
		}
		after[path] = before[path]
		if diff := cmp.Diff(before, after); diff != "" {
			t.Errorf("format %d: other files changed:\n%s", format, diff)
		}
		checkFilesAreFound(t, cluster)
	}
}

func checkFilesAreFound(t *testing.T, cluster *Cluster) {
	t.Helper()
	record := cluster.Record()
	snapshot, found := record.Snapshot("clean")
	if !found || cluster.BackupID() != record.ID || !record.WasCreated(KindVolume, record.ActiveVolume(record.Names().VolumePrefix()+"control0.qcow2")) {
		t.Fatalf("the snapshot, the id or the disk in use is not found in %+v", record)
	}
	paths := []string{cluster.Kubeconfig(), cluster.Password(), cluster.SSHKey()}
	for _, generation := range []GenerationPaths{cluster.Current(), cluster.Generation(snapshot.Generation.Number)} {
		paths = append(paths, generation.Kubeconfig(), generation.Password(), generation.ManifestChecksums(), generation.Manifests(),
			generation.RoleConfig("worker"), generation.NodeConfig("control0"))
	}
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			t.Error(err)
		}
	}
	serve := control.Dir(cluster.Serve())
	config, err := serve.Config()
	must(t, err)
	status, err := serve.Report()
	must(t, err)
	if config.Bridge != record.Names().Bridge() || len(status.Progress.Steps) == 0 || len(status.Cluster.Status.Nodes) == 0 {
		t.Errorf("the services' files contain %+v and %+v", config, status)
	}
}

func TestNewerFormatIsRejectedAndNotModified(t *testing.T) {
	store := fixtureStore(t, formatVersion)
	paths, err := store.Paths("okd")
	must(t, err)
	version := func(number int) string { return fmt.Sprintf(`"version": %d,`, number) }
	newer := strings.Replace(filesOf(t, store)[paths.record()], version(formatVersion), version(formatVersion+1), 1)
	must(t, os.WriteFile(paths.record(), []byte(newer), 0o644))
	before := filesOf(t, store)

	_, readErr := store.Read("okd")
	cluster, openErr := store.Open("okd", "destroy")
	for _, err := range []error{readErr, openErr} {
		if !strings.Contains(fmt.Sprint(err), fmt.Sprintf("has format version %d", formatVersion+1)) || cluster != nil {
			t.Errorf("the newer format was not rejected: %v", err)
		}
	}
	if diff := cmp.Diff(before, filesOf(t, store)); diff != "" {
		t.Error(diff)
	}
}
