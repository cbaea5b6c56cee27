package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/machine/hypervisortest"
	"github.com/upikit/upikit/internal/machine/nodeboot"
	"github.com/upikit/upikit/vm"
)

// fault is what goes wrong at one call to the hypervisor.
type fault struct {
	// call counts from 1, among all calls or among those that change something.
	call        int
	onlyChanges bool
	// afterEffect says that the call does its work first.
	afterEffect bool
	// kill ends the command there, so that nothing it does later reaches the hypervisor or the state directory.
	kill bool
}

var noFault fault

func (m *model) randomFault() fault {
	chosen := fault{call: 1 + m.random.IntN(60), afterEffect: m.random.IntN(2) == 0, kill: m.random.IntN(3) > 0}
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
	queries := []string{"Host", "Domains", "FindDomain", "InspectDomain", "Layers", "Base", "Networks", "UsersOf", "UnpluggedDomains"}
	calls := 0
	var stateAtKill map[string][]byte
	m.hypervisor.Intercept = func(name string, call func() error) error {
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
	}
	err := run()
	m.hypervisor.Intercept = nil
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

// readTree gives nil for a directory. Other steps may be writing meanwhile, so the record is read first, as it is written last.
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

// mishap is something that a person does behind upikit's back.
func (m *model) mishap() {
	m.settle()
	record := m.record()
	members := record.Plan.Members()
	node := members[m.random.IntN(len(members))]
	domain := record.Names().Domain(node.Name)
	what := m.pick("backup", "backup", "backup", "virsh snapshot", "device", "missing disk", "clone", "undefine", "net-destroy")
	m.Log("mishap:", what, "on", node.Name)
	switch what {
	case "backup":
		m.backUpOrRestore()
	case "virsh snapshot":
		m.counter++
		must(m.T, m.person.Snapshot(domain, fmt.Sprint("virsh", m.counter)))
		m.checkRunningAndWrite(record)
		m.wantConflict()
		m.adopt()
		must(m.T, m.person.ForgetSnapshots(domain))
	case "device":
		if _, has := m.added[node.Name]; !has {
			m.added[node.Name] = vm.Device{Kind: vm.DeviceInterface, ID: "52:54:00:00:00:02", Source: "other"}
			_ = m.person.Attach(domain, m.added[node.Name]) // It may have it from before an interrupted restore.
		}
	case "missing disk":
		m.must("stop")
		putBack := m.person.MoveAway(record.ActiveVolume(record.Names().Disk(node.Name, len(node.ExtraDisksGiB))))
		m.refused(m.pick("up", "start", "snapshot create refused"), "is missing")
		putBack()
		m.settle()
	case "clone":
		m.replaceClone(domain)
	case "undefine":
		must(m.T, m.hypervisor.DeleteDomain(m.Context(), domain, nodeboot.Owner(record)))
		delete(m.uuids, node.Name)
		delete(m.added, node.Name)
		m.settle()
	case "net-destroy":
		must(m.T, m.person.StopNetwork(record.Names().Network()))
		m.settle()
		if unplugged, err := m.hypervisor.UnpluggedDomains(m.Context(), record.Names().Network(), nodeboot.Owner(record)); err != nil || len(unplugged) > 0 {
			m.Fatalf("%v are still cut off: %v", unplugged, err)
		}
	}
}

// backUpOrRestore copies state.json, or puts an earlier copy back.
func (m *model) backUpOrRestore() {
	if m.restoreBackup == nil {
		m.restoreBackup = m.backUpState()
		return
	}
	layer := m.record().Layer
	m.restoreBackup()
	if m.record().Layer != layer {
		m.wantConflict()
	}
	m.adopt()
	m.settle()
	m.restoreBackup = m.backUpState()
}

// wantConflict runs a command that would start or delete something. It must be refused, and delete nothing.
func (m *model) wantConflict() {
	line := m.randomCommand()
	for line == "stop" || line == "destroy" {
		line = m.randomCommand()
	}
	before := m.volumes()
	m.Log("to be refused:", line)
	m.refused(line, "newer data", "upikit adopt")
	if after := m.volumes(); !slices.Equal(after, before) {
		m.Fatalf("%s changed the volumes from %v to %v", line, before, after)
	}
}

func (m *model) adopt() {
	m.said = nil
	_ = m.withFault(m.randomFault(), func() error { return m.do("adopt") })
	must(m.T, m.command("adopt", noFault))
	// A worker that was removed since the backup comes back from a snapshot's layers, if the question says so.
	record := m.record()
	for _, node := range record.Plan.Members() {
		if _, exists := m.disks[diskID{node.Name, 0}]; exists {
			continue
		}
		if below := record.Generation.Below[record.Names().Disk(node.Name, 0)]; len(below) > 0 {
			if !strings.Contains(strings.Join(m.said, "\n"), node.Name+" has no VM and will be recreated") {
				m.Fatalf("%s came back without a word", node.Name)
			}
			blocks, err := m.person.Blocks(below[0])
			must(m.T, err)
			m.disks[diskID{node.Name, 0}] = blocks
		}
	}
}

// clone is a virt-clone of a node.
type clone struct {
	info vm.DomainInfo
	// needs has its disk, and the layers that its XML lists.
	needs  []string
	blocks map[int]byte
}

// replaceClone removes the clone if there is one, and otherwise makes one.
func (m *model) replaceClone(original string) {
	if m.clone != nil {
		must(m.T, m.hypervisor.DeleteDomain(m.Context(), "copy", m.clone.info.Owner))
		for _, volume := range m.clone.needs {
			// Layers of a cluster that was destroyed meanwhile were kept for the clone, and are the person's to delete.
			if strings.Contains(volume, "-clone.") || !strings.HasPrefix(volume, m.record().Names().VolumePrefix()) {
				m.person.MoveAway(volume)
			}
		}
		m.clone = nil
		return
	}
	must(m.T, m.person.Clone(original, "copy"))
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
	m.clone.blocks, err = m.person.Blocks(path.Base(m.clone.info.Disks[0]))
	must(m.T, err)
}

func (m *model) checkClone() {
	if m.clone == nil {
		return
	}
	if !reflect.DeepEqual(m.domain("copy"), m.clone.info) || !isSubset(m.clone.needs, m.volumes()) {
		m.Fatalf("the clone is %+v and needs %v; the volumes are %v", m.domain("copy"), m.clone.needs, m.volumes())
	}
	got, err := m.person.Blocks(path.Base(m.clone.info.Disks[0]))
	m.wantBlocks("the clone", got, err, m.clone.blocks)
}
