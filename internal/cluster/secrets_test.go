package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/upikit/upikit/internal/state"
)

// Opening a pipe blocks until there is a writer, and the process that wrote to it for `up` has exited.
func TestStatusAndWhyWorkWhenTheInstallConfigWasAPipe(t *testing.T) {
	o, record := recordedLab(t)
	must(t, os.Remove(record.Sources.InstallConfig))
	must(t, syscall.Mkfifo(record.Sources.InstallConfig, 0o600))
	cluster, err := state.Store(o.StateDir).Open("okd", "up")
	must(t, err)
	defer cluster.Close()
	must(t, cluster.Update(func(r *state.Record) {
		r.Libvirt.URI = "qemu+unix:///system?socket=" + filepath.Join(t.TempDir(), "down")
	}))

	status, err := Status(t.Context(), o)
	if err != nil || !strings.Contains(strings.Join(status.Unobserved, "\n"), "libvirt") {
		t.Errorf("Status returned %+v, %v", status, err)
	}
	diagnosis, err := Why(t.Context(), o)
	if err != nil || len(diagnosis.Status.Nodes) != len(status.Nodes) {
		t.Errorf("Why returned %+v, %v", diagnosis, err)
	}
}
