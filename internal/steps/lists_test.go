package steps_test

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepstest"
	"github.com/upikit/upikit/report"
)

const oneWorker = "workers: {count: 1}"

func wantChanged(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("the steps %q had work to do, want %q", got, want)
	}
}

func TestUpRemovesTheBootstrapNodeAndThenHasNothingToDo(t *testing.T) {
	c := stepstest.Install(t, oneWorker)
	c.WantPower(map[string]string{"okd-control0": "running", "okd-compute0": "running"})
	wantChanged(t, c.Run(c.Up()))
	wantChanged(t, c.Run(c.Start()))
}

func TestPrepareAndRenderCreateNoVM(t *testing.T) {
	c := stepstest.Plan(t, oneWorker)
	wantChanged(t, c.Run(c.Render()), "release", "manifests", "ignition")
	wantChanged(t, c.Run(c.Prepare()), "image")
	c.WantPower(nil)
}

func TestStopShutsDownWorkersFirstAndServicesLast(t *testing.T) {
	c := stepstest.Install(t, oneWorker)
	wantChanged(t, c.Run(c.Stop(false)), "stop-workers", "stop-control-plane", "stop-services")
	c.WantPower(map[string]string{"okd-control0": "off", "okd-compute0": "off"})
	wantChanged(t, c.Run(c.Stop(false)))

	c.Run(c.Start())
	c.Run(c.StopNode("compute0"))
	c.WantPower(map[string]string{"okd-control0": "running", "okd-compute0": "off"})
}

func TestAWorkerIsDrainedBeforeItIsDeleted(t *testing.T) {
	c := stepstest.Install(t, oneWorker)
	c.Replan("workers: {count: 0}")
	c.Run(c.Up())
	c.WantPower(map[string]string{"okd-control0": "running"})
	if want := []string{"compute0.okd.lab.internal"}; !slices.Equal(c.Drained(), want) {
		t.Errorf("drained %q, want %q", c.Drained(), want)
	}
}

func TestAWorkerThatIsPlannedAgainKeepsItsDisk(t *testing.T) {
	c := stepstest.Install(t, oneWorker)
	c.Write("compute0", 1, 7)
	c.Replan("workers: {count: 0}")
	c.Replan(oneWorker)
	c.Run(c.Up())
	c.WantDisk("compute0", map[int]byte{1: 7})
	if record := c.State.Record(); len(record.Returning)+len(c.Drained()) > 0 {
		t.Errorf("returning: %q, drained: %q", record.Returning, c.Drained())
	}
}

func TestARestoreAndARefusedInstallKeepTheCredentials(t *testing.T) {
	c := stepstest.Install(t, oneWorker)
	c.Run(c.Snapshot("clean", time.Time{}))
	snapshot, _ := c.State.Record().Snapshot("clean")
	c.Run(c.Restore(snapshot))
	if _, err := os.Stat(c.State.Kubeconfig()); err != nil {
		t.Errorf("after a restore: %v", err)
	}

	// The Ignition files of the new install were never created.
	if _, err := c.Try(c.Replace(c.State.Record().ForReinstall())); err == nil {
		t.Fatal("the disks were replaced although the new install has no Ignition files")
	}
	if _, err := os.Stat(c.State.Kubeconfig()); errors.Is(err, fs.ErrNotExist) {
		t.Error("a refused install has deleted the credentials")
	}
}

func TestDestroyLeavesNothing(t *testing.T) {
	c := stepstest.Install(t, oneWorker)
	c.Run(c.Snapshot("clean", time.Time{}))
	if _, err := engine.Undo(t.Context(), c.Destroy(), func(report.Step) {}); err != nil {
		t.Fatal(err)
	}
	c.WantPower(nil)
	networks, err := c.Hypervisor.Networks(t.Context())
	if err != nil || len(networks) > 0 || len(c.Volumes()) > 0 || c.Services.Running() {
		t.Errorf("networks: %v, %v; volumes: %q; services running: %t", networks, err, c.Volumes(), c.Services.Running())
	}
}
