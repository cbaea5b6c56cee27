package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/machine/hypervisortest"
	"github.com/upikit/upikit/internal/machine/nodeboot"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// fault describes a failure to inject into one call to the hypervisor.
type fault struct {
	// call is the number of the call that fails, starting at 1. If onlyChanges is set, read-only calls are not counted.
	call        int
	onlyChanges bool
	// afterEffect makes the call take effect before it returns the error.
	afterEffect bool
	// kill simulates killing the command at that call: nothing that it does later reaches the hypervisor or the state directory.
	kill bool
}

var noFault fault

func (m *model) randomFault() fault {
	chosen := fault{call: 1 + m.random.IntN(120), afterEffect: m.random.IntN(2) == 0, kill: m.random.IntN(3) > 0}
	switch m.random.IntN(6) {
	case 0:
		return chosen
	case 1, 2:
		chosen.onlyChanges = true
		chosen.call = 1 + m.random.IntN(1+m.random.IntN(24))
		return chosen
	}
	return noFault
}

func (m *model) withFault(chosen fault, run func() error) error {
	errInjected := errors.New("injected failure")
	queries := []string{"Host", "Domains", "FindDomain", "InspectDomain", "Layers", "Base", "Networks", "UsersOf", "UnpluggedDomains", "HasTPMState"}
	queries = append(queries, "MemoryPlatform", "CheckMemory", "AwaitMemory", "IsEmptyLayer")
	calls := 0
	var stateAtKill map[string][]byte
	m.hypervisor.Intercept(func(name string, call func() error) error {
		if stateAtKill != nil {
			return errInjected
		}
		if chosen.onlyChanges && slices.Contains(queries, name) {
			return call()
		}
		calls++
		if calls != chosen.call {
			return call()
		}
		if chosen.afterEffect {
			_ = call()
		}
		if chosen.kill {
			stateAtKill = readTree(m.StateDir, m.statePath())
		}
		return errInjected
	})
	err := run()
	m.hypervisor.Intercept(nil)
	if stateAtKill == nil {
		return err
	}
	must(m.T, os.RemoveAll(m.StateDir))
	for path, data := range stateAtKill {
		if data == nil {
			must(m.T, os.MkdirAll(path, 0o700))
		} else {
			writeTestFile(m.T, path, string(data))
		}
	}
	return errors.New("killed")
}

// readTree returns the content of each file under dir, and nil for each directory.
// Other steps may be writing at the same time, so it reads the record first, because the record is written last.
func readTree(dir, record string) map[string][]byte {
	tree := map[string][]byte{}
	recordData, recordErr := os.ReadFile(record)
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if data, err := os.ReadFile(path); err == nil && path != record {
			tree[path] = data
		} else if entry != nil && entry.IsDir() {
			tree[path] = nil
		}
		return nil
	})
	if recordErr == nil {
		tree[record] = recordData
	}
	return tree
}

// externalChange makes a random change that a user could make without upikit.
func (m *model) externalChange() {
	m.ensureRunning()
	record := m.record()
	members := record.Plan.Members()
	node := members[m.random.IntN(len(members))]
	domain := record.Names().Domain(node.Name)
	what := m.pick("backup", "backup", "backup", "virsh snapshot", "device", "missing file", "clone", "undefine", "net-destroy", "memory", "memory")
	m.Log("external change:", what, "on", node.Name)
	m.memory.mayBeLost = what != "memory"
	switch what {
	case "memory":
		m.spoilSuspend(node.Name)
	case "backup":
		m.backUpOrRestore()
	case "virsh snapshot":
		m.counter++
		must(m.T, m.manual.Snapshot(domain, fmt.Sprint("virsh", m.counter)))
		m.checkRunningAndWrite(record)
		m.wantConflict()
		m.adopt()
		must(m.T, m.manual.ForgetSnapshots(domain))
	case "device":
		if _, has := m.added[node.Name]; !has {
			m.added[node.Name] = vm.Device{Kind: vm.DeviceInterface, ID: "52:54:00:00:00:02", Source: "other"}
			_ = m.manual.Attach(domain, m.added[node.Name]) // The VM may still have the device after an interrupted restore.
		}
	case "missing file":
		m.must("stop")
		restoreFile := m.loseFile(record, node)
		m.mustFail(m.pick("up", "start", "snapshot create refused"), "is missing")
		restoreFile()
		m.ensureRunning()
	case "clone":
		m.toggleClone(domain)
	case "undefine":
		must(m.T, m.manual.Undefine(domain))
		delete(m.uuids, node.Name)
		delete(m.added, node.Name)
		m.ensureRunning()
	case "net-destroy":
		must(m.T, m.manual.StopNetwork(record.Names().Network()))
		for _, network := range record.Plan.Networks {
			must(m.T, m.manual.StopNetwork(record.Names().FurtherNetwork(network.Name)))
		}
		m.ensureRunning()
		if unplugged, err := m.hypervisor.UnpluggedDomains(m.Context(), record.Names().Network(), nodeboot.Owner(record)); err != nil || len(unplugged) > 0 {
			m.Fatalf("%v are still disconnected from the network: %v", unplugged, err)
		}
	}
}

// loseFile moves away one of the files that contain a node's data.
func (m *model) loseFile(record state.Record, node report.Node) (putBack func()) {
	names := record.Names()
	switch which := m.pick("disk", "nvram", "tpm"); {
	case which == "nvram" && node.UEFI:
		return m.manual.MoveAway(names.NVRAM(node.Name))
	case which == "tpm" && node.TPM:
		return m.manual.MoveTPMStateAway(names.Domain(node.Name))
	}
	return m.manual.MoveAway(record.ActiveVolume(names.Disk(node.Name, len(node.ExtraDisksGiB))))
}

// backUpOrRestore copies state.json, or restores an earlier copy.
func (m *model) backUpOrRestore() {
	if m.restoreBackup == nil {
		m.restoreBackup = m.backUpState()
		return
	}
	layer := m.record().Layer
	m.restoreBackup()
	m.doubtSnapshotMemory()
	if m.record().Layer != layer {
		m.wantConflict()
	}
	m.adopt()
	m.ensureRunning()
	m.restoreBackup = m.backUpState()
}

// wantConflict runs a command that would start or delete something. The command must fail and must not delete anything.
func (m *model) wantConflict() {
	line := m.randomCommand()
	for line == "stop" || line == "destroy" {
		line = m.randomCommand()
	}
	before := m.volumes()
	m.Log("expected to fail:", line)
	m.mustFail(line, "newer data", "upikit adopt")
	if after := m.volumes(); !slices.Equal(after, before) {
		m.Fatalf("%s changed the volumes from %v to %v", line, before, after)
	}
}

func (m *model) adopt() {
	m.output = nil
	_ = m.withFault(m.randomFault(), func() error { return m.run("adopt") })
	must(m.T, m.command("adopt", noFault))
	// A worker that was removed since the backup is recreated from a snapshot's layers. The confirmation prompt must say so.
	record := m.record()
	for _, node := range record.Plan.Members() {
		if _, exists := m.disks[diskID{node.Name, 0}]; exists {
			continue
		}
		if below := record.Generation.Below[record.Names().Disk(node.Name, 0)]; len(below) > 0 {
			if !strings.Contains(strings.Join(m.output, "\n"), node.Name+" has no VM and will be recreated") {
				m.Fatalf("%s was recreated, but the prompt did not mention it", node.Name)
			}
			blocks, err := m.manual.Blocks(below[0])
			must(m.T, err)
			m.disks[diskID{node.Name, 0}] = blocks
			m.firmware[node.Name] = m.firmwareWith(node.Name, blocks)
		}
	}
}

// firmwareWith returns the firmware value that a node had in the snapshot in which its disk had the given content.
func (m *model) firmwareWith(node string, blocks map[int]byte) string {
	for name, snapshot := range m.snapshots {
		if maps.Equal(snapshot[diskID{node, 0}], blocks) {
			return m.firmwareSnapshots[name][node]
		}
	}
	return ""
}

// clone is a virt-clone of a node.
type clone struct {
	info vm.DomainInfo
	// needs contains the disk of the clone and the layers that its XML lists.
	needs  []string
	blocks map[int]byte
}

// toggleClone deletes the clone if there is one, and otherwise creates one.
func (m *model) toggleClone(original string) {
	if m.clone != nil {
		must(m.T, m.hypervisor.DeleteDomain(m.Context(), "copy", m.clone.info.Owner))
		for _, volume := range m.clone.needs {
			// If the cluster was destroyed in the meantime, its layers were kept for the clone, and the user must delete them.
			if strings.Contains(volume, "-clone.") || !strings.HasPrefix(volume, m.record().Names().VolumePrefix()) {
				m.manual.MoveAway(volume)
			}
		}
		m.clone = nil
		return
	}
	must(m.T, m.manual.Clone(original, "copy"))
	m.clone = &clone{info: m.domain("copy")}
	for _, volume := range m.volumes() {
		file := path.Join(hypervisortest.PoolDir, volume)
		users, err := m.hypervisor.UsersOf(m.Context(), []string{file})
		must(m.T, err)
		if slices.Contains(users[file], vm.User{Name: "copy", IsDomain: true}) {
			m.clone.needs = append(m.clone.needs, volume)
		}
	}
	var err error
	m.clone.blocks, err = m.manual.Blocks(path.Base(m.clone.info.Disks[0]))
	must(m.T, err)
}

func (m *model) checkClone() {
	if m.clone == nil {
		return
	}
	if !reflect.DeepEqual(m.domain("copy"), m.clone.info) || !isSubset(m.clone.needs, m.volumes()) {
		m.Fatalf("the clone is %+v and needs %v; the volumes are %v", m.domain("copy"), m.clone.needs, m.volumes())
	}
	got, err := m.manual.Blocks(path.Base(m.clone.info.Disks[0]))
	m.wantBlocks("the clone", got, err, m.clone.blocks)
}
