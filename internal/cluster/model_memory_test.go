package cluster

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/upikit/upikit/internal/machine/nodeboot"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// TestDataModelKilledAtEveryChange kills the commands that save and load memory after each of their changes in turn. The
// memory must survive, unless the nodes are then started by hand. Random sequences seldom reach each of these cases.
func TestDataModelKilledAtEveryChange(t *testing.T) {
	for _, line := range []string{"suspend", "snapshot create --memory new", "snapshot restore old"} {
		for _, byHand := range []bool{false, true} {
			t.Run(fmt.Sprint(line, " ", byHand), func(t *testing.T) {
				t.Parallel()
				m := newModel(t, 0)
				m.ensureRunning()
				must(t, m.command("snapshot create --memory old", noFault))
				for call := 1; m.command(line, fault{call: call, onlyChanges: true, afterEffect: true, kill: true}) != nil; call++ {
					if call > 100 {
						t.Fatal("the command never succeeds")
					}
					m.recoverFromKill(byHand)
				}
			})
		}
	}
}

func (m *model) recoverFromKill(byHand bool) {
	if record := m.record(); byHand && record.Suspended() {
		for _, node := range record.Plan.Members() {
			m.bootByHand(node, false)
		}
	}
	m.ensureRunning()
	if _, created := m.record().Snapshot("new"); created {
		must(m.T, m.command("snapshot delete new", noFault))
	}
}

// guestMemory is what the user expects the guests to have in their memory.
type guestMemory struct {
	values map[string]string
	// mayBeLost is set if a guest may have booted since. Only then may its memory be empty. An error or a kill is no
	// reason for that.
	mayBeLost bool
}

func (g guestMemory) clone() guestMemory {
	return guestMemory{values: maps.Clone(g.values), mayBeLost: g.mayBeLost}
}

// trackMemory updates the expected memory after a command. uuids has the UUID of each domain before the command.
func (m *model) trackMemory(line string, before, after state.Record, uuids map[string]string) {
	name := line[strings.LastIndex(line, " ")+1:]
	_, listedBefore := before.Snapshot(name)
	snapshot, listed := after.Snapshot(name)
	switch {
	case strings.HasPrefix(line, "snapshot create --memory"):
		if listed && !listedBefore {
			m.memorySnapshots[name] = m.memory.clone()
		}
	case strings.HasPrefix(line, "snapshot restore"):
		if after.Layer == before.Layer {
			return
		}
		m.memory = m.memorySnapshots[name].clone()
		for node, saved := range snapshot.Memory {
			m.memory.mayBeLost = m.memory.mayBeLost || saved.UUID != uuids[node]
		}
	case strings.HasPrefix(line, "node remove"):
		if _, planned := after.Plan.Node(name); !planned {
			delete(m.memory.values, name)
		}
	case line == "stop" && allSaved(before):
	case line == "up", line == "start", line == "suspend", line == "node add", strings.HasPrefix(line, "snapshot delete"):
	default:
		m.memory.mayBeLost = true
	}
}

func allSaved(record state.Record) bool {
	saved := record.Suspended()
	for _, memory := range record.Memory {
		saved = saved && memory.Saved()
	}
	return saved
}

func (m *model) domainUUIDs() map[string]string {
	domains, err := m.hypervisor.Domains(m.Context())
	must(m.T, err)
	uuids := map[string]string{}
	for _, domain := range domains {
		uuids[strings.TrimPrefix(domain.Name, "okd-")] = domain.UUID
	}
	return uuids
}

// checkMemoryAndWrite checks what each running guest remembers, and then gives it a new value.
func (m *model) checkMemoryAndWrite(record state.Record) {
	values := map[string]string{}
	for _, node := range record.Plan.Members() {
		domain := record.Names().Domain(node.Name)
		got, err := m.manual.Recall(domain)
		lost := got == "" && m.memory.mayBeLost
		if err != nil || (got != m.memory.values[node.Name] && !lost) {
			m.Fatalf("%s remembers %q (error %v), want %+v", domain, got, err, m.memory)
		}
		m.counter++
		values[node.Name] = fmt.Sprint("memory ", m.counter)
		must(m.T, m.manual.Remember(domain, values[node.Name]))
	}
	m.memory = guestMemory{values: values}
}

// checkMemoryFiles checks that a running cluster has no saved memory except that of its snapshots.
func (m *model) checkMemoryFiles(record state.Record) {
	record.Memory = nil
	for _, volume := range m.memoryVolumes() {
		if !slices.Contains(record.MemoryVolumes(), volume) {
			m.Fatalf("%s was left behind", volume)
		}
	}
}

// bootByHand starts a node of a suspended cluster with virsh, wherever the last command was killed, and writes to its
// disk. It skips a node whose domain still has discarded disks.
func (m *model) bootByHand(planned report.Node, keepRunning bool) {
	record := m.record()
	node := nodeboot.Node{Node: planned, Record: record}
	domain := m.domain(node.DomainName())
	if domain.State != "off" {
		return
	}
	disk := node.Disks()[0]
	file := path.Base(domain.Disks[0])
	justFrozen := len(disk.Below) > 0 && file == disk.Below[0] && !record.InSnapshot(file)
	id := diskID{node.Name, 0}
	if (file != disk.Top && !justFrozen) || m.disks[id] == nil || m.manual.Start(domain.Name) != nil {
		return
	}
	m.Log("booted by hand:", node.Name)
	m.counter++
	m.disks[id][9] = byte(1 + m.counter%255)
	must(m.T, m.manual.Write(domain.Name, disk.Target, 9, m.disks[id][9]))
	if !keepRunning {
		must(m.T, m.hypervisor.PowerOff(m.Context(), domain.Name, domain.Owner))
	}
	m.memory.mayBeLost = true
}

// spoilSuspend suspends the cluster and makes the memory of one node unusable. All nodes must then boot.
func (m *model) spoilSuspend(node string) {
	must(m.T, m.command("suspend", noFault))
	record := m.record()
	file := record.Memory[node].Volume
	platform := m.hypervisor.Platform
	how := m.pick("boot", "guestfish", "missing", "damaged", "damaged unseen", "QEMU", "old state file")
	m.Log("spoiled:", how)
	switch how {
	case "boot":
		planned, _ := record.Plan.Node(node)
		m.bootByHand(planned, m.random.IntN(2) == 0)
	case "guestfish":
		m.counter++
		m.disks[diskID{node, 0}][10] = byte(1 + m.counter%255)
		must(m.T, m.manual.WriteOffline(record.ActiveVolume(record.Names().Disk(node, 0)), 10, m.disks[diskID{node, 0}][10]))
	case "missing":
		m.manual.MoveAway(file)
	case "damaged", "damaged unseen":
		must(m.T, m.manual.Damage(file, how == "damaged unseen"))
	case "QEMU":
		m.hypervisor.Platform.QEMU = "10.0.0"
	case "old state file":
		restore := m.backUpState()
		m.ensureRunning()
		must(m.T, m.command(m.pick("stop", "suspend"), noFault))
		restore()
	}
	m.memory = guestMemory{}
	_ = m.command("start", m.randomFault())
	m.ensureRunning()
	m.hypervisor.Platform = platform
}

// doubtSnapshotMemory is for a state file from a backup, whose stamps are older than any later merge.
func (m *model) doubtSnapshotMemory() {
	for name, memory := range m.memorySnapshots {
		memory.mayBeLost = true
		m.memorySnapshots[name] = memory
	}
}
