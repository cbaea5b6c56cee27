package cluster

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

func (l *memoryLab) memoryVolumes() []string {
	return slices.DeleteFunc(l.volumes(), func(name string) bool { return !strings.HasSuffix(name, ".memory") })
}

// remember stores a value in the memory of every guest.
func (l *memoryLab) remember(value string) {
	l.Helper()
	for _, node := range l.record().Plan.Members() {
		must(l.T, l.manual.Remember("okd-"+node.Name, value))
	}
}

// wantMemory checks that every guest runs with the value in its memory. For "", they must have booted.
func (l *memoryLab) wantMemory(value string) {
	l.Helper()
	for _, node := range l.record().Plan.Members() {
		if got, err := l.manual.Recall("okd-" + node.Name); got != value || err != nil {
			l.Fatalf("%s remembers %q (error %v), want %q", node.Name, got, err, value)
		}
	}
	if corruptions := l.manual.Corruptions(); len(corruptions) > 0 {
		l.Fatal(corruptions)
	}
}

func newRememberingLab(t *testing.T, lab string) *memoryLab {
	t.Helper()
	l := newMemoryLab(t, lab)
	l.must("up")
	l.remember("saved")
	return l
}

func TestUnusableMemoryOfOneNodeBootsAllNodes(t *testing.T) {
	t.Parallel()
	file := func(l *memoryLab) string { return l.record().Memory["compute0"].Volume }
	for reason, spoil := range map[string]func(*memoryLab){
		"the saved memory of compute0 is missing": func(l *memoryLab) { l.manual.MoveAway(file(l)) },
		"the saved memory of compute0 is damaged": func(l *memoryLab) { must(l.T, l.manual.Damage(file(l), false)) },
		"the saved memory cannot be loaded":       func(l *memoryLab) { must(l.T, l.manual.Damage(file(l), true)) },
		"was saved on another CPU":                func(l *memoryLab) { l.hypervisor.Platform.CPU = "Skylake-00000000" },
		"the host now has QEMU 10.0.0":            func(l *memoryLab) { l.hypervisor.Platform.QEMU = "10.0.0" },
		"compute0 was started after":              func(l *memoryLab) { must(l.T, l.manual.Start("okd-compute0")) },
		"disk vdb of compute0 has changed": func(l *memoryLab) {
			must(l.T, l.manual.WriteOffline(l.record().Names().Disk("compute0", 1), 1, 'x'))
		},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			l := newRememberingLab(t, labWorkers)
			l.must("suspend")
			spoil(l)
			l.must("start")
			l.wantOutput(reason)
			l.wantMemory("")
			if left := l.memoryVolumes(); len(left) > 0 {
				t.Errorf("%v was left behind", left)
			}
		})
	}
}

func TestMemoryIsNotSavedIfItCouldNotBeResumed(t *testing.T) {
	t.Parallel()
	attach := func(device vm.Device) func(*memoryLab) {
		return func(l *memoryLab) { must(l.T, l.manual.Attach("okd-compute0", device)) }
	}
	for reason, change := range map[string]func(*memoryLab){
		"has a host device 0000:01:00.0": attach(vm.Device{Kind: vm.DeviceHost, ID: "0000:01:00.0"}),
		"has a shared directory (src)":   attach(vm.Device{Kind: vm.DeviceFilesystem, ID: "src"}),
		"its disk vdz is not listed":     attach(vm.Device{Kind: vm.DeviceDisk, ID: "vdz", Source: "/home/ann/data.qcow2"}),
		"that upikit did not add": func(l *memoryLab) {
			must(l.T, l.manual.SetTPM("okd-compute0", true))
			l.must("node restart compute0")
			l.remember("saved")
		},
		"has only 1024 MiB free": func(l *memoryLab) { l.hypervisor.FreeBytes = 1 << 30 },
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			l := newRememberingLab(t, labWorkers)
			change(l)
			l.mustFail("suspend", reason)
			l.mustFail("snapshot create --memory warm", reason)
			l.wantMemory("saved")
		})
	}
}

func TestAFailedSaveLeavesTheNodesRunning(t *testing.T) {
	t.Parallel()
	l := newRememberingLab(t, labHardware)
	calls := 0
	l.hypervisor.Intercept(func(name string, call func() error) error {
		if name == "SaveMemory" {
			calls++
		}
		// Each of the two nodes makes two calls, so one node has been saved.
		if name == "SaveMemory" && calls == 4 {
			return errors.New("no space left on device")
		}
		return call()
	})
	l.mustFail("suspend", "no space left", "The nodes are running again")
	l.wantMemory("saved")
	if record := l.record(); !record.Stopped.IsZero() || len(l.memoryVolumes()) > 0 {
		t.Errorf("the cluster is stopped since %v, and has %v", record.Stopped, l.memoryVolumes())
	}
}

// failResume suspends the cluster, and makes a start fail after it has loaded the memory. The call named refused fails
// without any effect.
func (l *memoryLab) failResume(refused string) {
	l.Helper()
	l.must("suspend")
	lost := errors.New("the connection was lost")
	l.hypervisor.Intercept(func(name string, call func() error) error {
		if name == refused {
			return lost
		}
		if err := call(); err != nil || name != "LoadMemory" {
			return err
		}
		return lost
	})
	l.mustFail("start", "The saved memory was kept", "`upikit start --cold`")
	l.hypervisor.Intercept(nil)
}

func TestAColdStartDoesNotUseLoadedMemory(t *testing.T) {
	t.Parallel()
	l := newRememberingLab(t, labWorkers)
	l.failResume("PowerOff")
	l.Cold = true
	l.must("start")
	l.wantMemory("")
}

func TestAFailedResumeLeavesNoNodeLoaded(t *testing.T) {
	t.Parallel()
	l := newRememberingLab(t, labWorkers)
	l.failResume("")
	if state := l.domain("okd-control0").State; state != "off" {
		t.Errorf("control0 is %s", state)
	}
	l.must("start")
	l.wantMemory("saved")
}

func TestStopDoesNotRunLoadedMemory(t *testing.T) {
	t.Parallel()
	l := newRememberingLab(t, labWorkers)
	l.failResume("PowerOff")
	l.hypervisor.Intercept(func(name string, call func() error) error {
		if name == "Shutdown" {
			t.Error("a loaded node ran in order to shut down")
		}
		return call()
	})
	l.must("stop", "start")
	l.wantMemory("saved")
}

func TestSuspendedMemorySurvivesOtherCommands(t *testing.T) {
	t.Parallel()
	l := newRememberingLab(t, labHardware)
	l.must("snapshot create --memory old")
	layer := l.record().Layer
	l.must("suspend", "suspend", "stop", "snapshot delete old")
	l.wantOutput("the node is suspended")
	l.mustFail("snapshot create cold", "the cluster is suspended", "--memory")
	must(t, l.manual.Undefine("okd-control0"))
	l.writeLab(strings.Replace(labHardware, "count: 1,", "count: 1, cpus: 7,", 1))
	l.must("start")
	l.wantOutput("a restart is needed to change CPUs")
	l.wantMemory("saved")
	if l.record().Layer != layer {
		t.Error("a suspend added a layer")
	}

	l.must("suspend")
	l.must("destroy")
	if left := l.volumes(); len(left) > 0 {
		t.Errorf("destroy left %v", left)
	}
}

func TestSnapshotMemorySurvivesMergesButNotChanges(t *testing.T) {
	t.Parallel()
	l := newRememberingLab(t, labWorkers)
	l.must("snapshot create --memory first", "snapshot create --memory second", "snapshot create third", "snapshot delete first")
	for range 2 {
		l.must("snapshot restore second")
		l.wantMemory("saved")
		l.remember("later")
	}
	second := l.record().Snapshots[0].Summary()
	third := l.record().Snapshots[1].Summary()
	if second.Kind != report.SnapshotMemory || second.MemoryBytes == 0 || second.Bytes <= second.MemoryBytes {
		t.Errorf("the snapshot with memory is %+v", second)
	}
	if third.Kind != report.SnapshotDisks || third.MemoryBytes != 0 || third.Bytes == 0 {
		t.Errorf("the snapshot without memory is %+v", third)
	}

	l.must("snapshot delete third", "snapshot create --memory fourth", "stop")
	disk := l.record().Names().Disk("control0", 0)
	must(t, l.manual.WriteOffline(l.record().Snapshots[0].Generation.Below[disk][0], 1, 'x'))
	l.must("snapshot restore second")
	l.wantOutput("disk vda of control0 has changed")
	l.wantMemory("")
	// A merge must not hide the change.
	l.must("snapshot restore fourth", "snapshot delete second", "snapshot restore fourth")
	l.wantOutput("a disk of control0 has changed")
	l.wantMemory("")
}

func TestARemovedNodeReturnsWithItsMemory(t *testing.T) {
	t.Parallel()
	l := newMemoryLab(t, labHardware)
	l.must("up", "node add")
	l.remember("saved")
	l.must("snapshot create --memory both", "node remove compute1", "snapshot restore both")
	l.wantMemory("saved")
}

func TestMemoryThatTheStateFileLacksIsAConflict(t *testing.T) {
	t.Parallel()
	l := newRememberingLab(t, labWorkers)
	restore := l.backUpState()
	l.must("suspend")
	restore()
	l.mustFail("start", ".memory is not in the state file", "upikit adopt")
	l.must("adopt", "up")
	l.wantOutput("instead of resuming any saved memory")
	l.wantMemory("")
	if left := l.memoryVolumes(); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
}
