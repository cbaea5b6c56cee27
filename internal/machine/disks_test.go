package machine_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/stepstest"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

const (
	noWorker  = "workers: {count: 0}"
	oneWorker = "workers: {count: 1}\nnodes: {compute0: {extraDisks: [1Gi]}}"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

// diskWarnings lists the warnings without the one about the test's installer, whose release has no signature.
func diskWarnings(c *stepstest.Cluster) []string {
	return slices.DeleteFunc(slices.Clone(c.Warnings()), func(id string) bool { return id == "release-signature" })
}

// snapshot creates a snapshot, and starts the nodes again.
func snapshot(t *testing.T, c *stepstest.Cluster, name string) {
	t.Helper()
	must(t, c.Disks.RequireFreezable(t.Context()))
	c.Run(c.Snapshot(name, time.Time{}))
	c.Run(c.Start())
}

func restore(c *stepstest.Cluster, name string) {
	saved, _ := c.State.Record().Snapshot(name)
	c.Run(c.Restore(saved))
	c.Run(c.Start())
}

func deleteSnapshot(t *testing.T, c *stepstest.Cluster, name string) {
	t.Helper()
	must(t, c.State.Update(func(r *state.Record) {
		r.Snapshots = slices.DeleteFunc(r.Snapshots, func(s state.Snapshot) bool { return s.Name == name })
	}))
	must(t, c.Disks.Merge(t.Context()))
}

func countLayers(c *stepstest.Cluster) (count int) {
	for _, name := range c.Volumes() {
		if strings.HasSuffix(name, ".qcow2") {
			count++
		}
	}
	return count
}

func TestEachKindOfMergeKeepsTheData(t *testing.T) {
	for name, test := range map[string]struct {
		deleted, kept string
		stopped       bool
		wantKept      map[int]byte
	}{
		"into a frozen layer": {deleted: "old", kept: "new", wantKept: map[int]byte{1: 2, 2: 2}},
		"into the top layer":  {deleted: "new", kept: "old", wantKept: map[int]byte{1: 1}},
		"of a stopped node":   {deleted: "old", kept: "new", stopped: true, wantKept: map[int]byte{1: 2, 2: 2}},
	} {
		t.Run(name, func(t *testing.T) {
			c := stepstest.Install(t, noWorker)
			c.Write("control0", 1, 1)
			snapshot(t, c, "old")
			c.Write("control0", 1, 2)
			c.Write("control0", 2, 2)
			snapshot(t, c, "new")
			c.Write("control0", 3, 3)
			if test.stopped {
				c.Run(c.Stop(false))
			}
			deleteSnapshot(t, c, test.deleted)
			if countLayers(c) != 2 || len(diskWarnings(c)) > 0 {
				t.Errorf("the volumes are %q, and the warnings %q", c.Volumes(), diskWarnings(c))
			}
			c.Run(c.Start())
			c.WantDisk("control0", map[int]byte{1: 2, 2: 2, 3: 3})
			restore(c, test.kept)
			c.WantDisk("control0", test.wantKept)
		})
	}
}

func TestALayerThatACloneNeedsIsNeitherMergedNorDeleted(t *testing.T) {
	c := stepstest.Install(t, noWorker)
	snapshot(t, c, "clean")
	c.Run(c.Stop(false))
	must(t, c.Person.Clone("okd-control0", "mine"))
	deleteSnapshot(t, c, "clean")
	must(t, c.Remover.RemoveAll(t.Context()))
	c.WantPower(map[string]string{"mine": "off"})
	if want := []string{"merge-postponed", "volume-kept"}; !slices.Equal(diskWarnings(c), want) {
		t.Errorf("the warnings are %q, want %q", diskWarnings(c), want)
	}
	if frozen := c.State.Record().Names().Disk("control0", 0); !slices.Contains(c.Volumes(), frozen) {
		t.Errorf("%s is missing from %q", frozen, c.Volumes())
	}
}

func TestAdoptKeepsDataThatIsNewerThanTheRecord(t *testing.T) {
	c := stepstest.Install(t, noWorker)
	snapshot(t, c, "known")
	backup := c.State.Record()
	c.Replan(oneWorker)
	c.Run(c.Up())
	snapshot(t, c, "unknown")
	c.Write("control0", 1, 1)
	c.Write("compute0", 2, 2)
	must(t, c.State.Update(func(r *state.Record) { *r = backup }))

	wantError(t, c.Disks.RequireRecorded(t.Context()), "newer data")
	wantError(t, c.Disks.Sweep(t.Context()), "newer data")
	c.Run(c.Adopt(func(*state.Record) {}))
	must(t, c.Disks.Sweep(t.Context()))
	c.Run(c.Start())
	c.WantDisk("control0", map[int]byte{1: 1})
	c.WantDisk("compute0", map[int]byte{2: 2})
	if names := c.State.Record().SnapshotNames(); !slices.Equal(names, []string{"known"}) {
		t.Errorf("the snapshots are %q", names)
	}
}

func TestVirshSnapshotIsAdoptedAndThenBlocksNewSnapshots(t *testing.T) {
	c := stepstest.Install(t, noWorker)
	must(t, c.Person.Snapshot("okd-control0", "mine"))
	c.Write("control0", 1, 1)
	if names := c.Disks.VirshSnapshots(t.Context()); !slices.Equal(names, []string{"control0/mine"}) {
		t.Errorf("the snapshots created with virsh are %q", names)
	}
	c.Run(c.Adopt(func(*state.Record) {}))
	c.Run(c.Start())
	c.WantDisk("control0", map[int]byte{1: 1})
	wantError(t, c.Disks.RequireFreezable(t.Context()), "created with virsh")
}

func TestAMissingDiskIsNeverRecreatedAutomatically(t *testing.T) {
	c := stepstest.Install(t, oneWorker)
	c.Run(c.Stop(false))
	disk := c.State.Record().Names().Disk("compute0", 1)
	restoreDisk := c.Person.MoveAway(disk)
	wantError(t, c.Disks.RequireStartable(t.Context()), "vdb")
	_, err := c.Try(c.Start())
	wantError(t, err, "vdb")
	if slices.Contains(c.Volumes(), disk) {
		t.Errorf("%s was recreated", disk)
	}
	restoreDisk()
	c.Run(c.Start())
}

func TestResizeAppliesOnRestartAndKeepsAttachedDevices(t *testing.T) {
	c := stepstest.Install(t, noWorker)
	uuid := c.Person.UUID("okd-control0")
	nic := vm.Device{Kind: "interface", ID: "52:54:00:00:00:01", Source: "other"}
	must(t, c.Person.Attach("okd-control0", nic))
	c.Replan(noWorker + "\ncontrolPlane: {memory: 20Gi}")
	if warnings := c.Fleet.RestartWarnings(t.Context()); len(warnings) != 1 || warnings[0].Node != "control0" {
		t.Errorf("before the restart the warnings are %v", warnings)
	}
	c.Run(c.StopNode("control0"))
	c.Run(c.Start())
	domains, err := c.Fleet.Domains(t.Context())
	must(t, err)
	details, err := c.Hypervisor.InspectDomain(t.Context(), "okd-control0", domains[0].Owner)
	must(t, err)
	hasNIC := slices.ContainsFunc(details.Devices, func(d vm.Device) bool { return d.ID == nic.ID })
	if domains[0].MemoryMiB != 20<<10 || !hasNIC || c.Person.UUID("okd-control0") != uuid {
		t.Errorf("after the restart the domain is %+v", domains[0])
	}
}

func TestAClusterIsRemovedUsingOnlyItsMetadata(t *testing.T) {
	c := stepstest.Install(t, oneWorker)
	snapshot(t, c, "clean")
	leftovers, err := machine.Leftovers(t.Context(), c.Hypervisor)
	if err != nil || len(leftovers) != 1 {
		t.Fatalf("the leftovers are %v, %v", leftovers, err)
	}
	recovered, err := machine.RecoverRecord(t.Context(), c.Hypervisor, "qemu:///system", leftovers[0].Owner)
	must(t, err)
	fleet := machine.Fleet{State: state.View(c.State.Paths, recovered), Connect: c.Fleet.Connect}
	must(t, machine.Remover{Fleet: fleet, Report: c.Report}.RemoveAll(t.Context()))
	must(t, machine.Network{Fleet: fleet}.Undo(t.Context()))
	leftovers, err = machine.Leftovers(t.Context(), c.Hypervisor)
	if err != nil || len(leftovers)+len(c.Volumes()) > 0 {
		t.Errorf("leftovers %v and volumes %q remain, error %v", leftovers, c.Volumes(), err)
	}
}

func TestAStoppedNetworkIsRepaired(t *testing.T) {
	c := stepstest.Install(t, noWorker)
	network := machine.Network{Fleet: c.Fleet}
	must(t, c.Person.StopNetwork("upikit-okd"))
	if result := network.Check(t.Context()); result.State != report.StepDrifted {
		t.Errorf("before the repair: %+v", result)
	}
	must(t, network.Apply(t.Context()))
	if result := network.Check(t.Context()); result.State != report.StepDone {
		t.Errorf("after the repair: %+v", result)
	}
}

func TestReviewManualSetupReportsAMissingNode(t *testing.T) {
	c := stepstest.Plan(t, noWorker)
	group := c.Group(report.RoleMaster)
	if missing, err := group.ReviewManualSetup(t.Context()); err != nil || len(missing) != 1 || !strings.Contains(missing[0], "control0 has no disk") {
		t.Errorf("before the install: %q, %v", missing, err)
	}
	c.Run(c.Up())
	if missing, err := group.ReviewManualSetup(t.Context()); err != nil || len(missing) > 0 {
		t.Errorf("after the install: %q, %v", missing, err)
	}
}
