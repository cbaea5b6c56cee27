package cluster

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/machine/nodeboot"
	"github.com/upikit/upikit/internal/services"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

var (
	modelSeeds     = flag.Int("model.seeds", 12, "how many random sequences TestDataModel runs")
	modelFirstSeed = flag.Int("model.first", 1, "the seed of the first sequence")
)

// TestDataModel runs random sequences of commands and external changes, with a failure or a kill at any call to the hypervisor.
// At all times, each disk, NVRAM, TPM and snapshot must contain exactly what the guests wrote to it. Saved memory must
// survive every failure, and must never run on a disk that has changed.
func TestDataModel(t *testing.T) {
	for seed := *modelFirstSeed; seed < *modelFirstSeed+*modelSeeds; seed++ {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			m := newModel(t, seed)
			m.ensureRunning()
			for range 40 {
				switch {
				case m.record().Suspended() && !m.record().Destroying && m.random.IntN(4) == 0:
					members := m.record().Plan.Members()
					m.bootByHand(members[m.random.IntN(len(members))], m.random.IntN(4) == 0)
				case m.random.IntN(4) == 0:
					m.externalChange()
				default:
					m.tryCommand(m.randomCommand())
				}
			}
			m.ensureRunning()
			m.restoreEverySnapshot()
			if err := m.command("destroy", noFault); err != nil {
				t.Fatal(err)
			}
		})
	}
}

type diskID struct {
	node  string
	index int
}

// contents maps each disk to the blocks that were written to it.
type contents map[diskID]map[int]byte

func (c contents) clone() contents {
	copied := contents{}
	for id, blocks := range c {
		copied[id] = maps.Clone(blocks)
	}
	return copied
}

// model tracks the state that the user expects the cluster to have.
type model struct {
	*memoryLab
	random *rand.Rand
	disks  contents
	// snapshots also keeps deleted snapshots, because an old state file may list them again.
	snapshots map[string]contents
	// firmware maps a node to the value that it last wrote to its NVRAM and its TPM.
	firmware          map[string]string
	firmwareSnapshots map[string]map[string]string
	memory            guestMemory
	memorySnapshots   map[string]guestMemory
	uuids             map[string]string
	// added maps a node to the device that was attached to it manually.
	added         map[string]vm.Device
	clone         *clone
	restoreBackup func()
	// counter is used to generate distinct names and written values.
	counter int
}

func newModel(t *testing.T, seed int) *model {
	return &model{
		memoryLab: newMemoryLab(t, []string{labWorkers, labHardware}[seed%2]), random: rand.New(rand.NewPCG(uint64(seed), 14)),
		disks: contents{}, snapshots: map[string]contents{}, uuids: map[string]string{}, added: map[string]vm.Device{},
		firmware: map[string]string{}, firmwareSnapshots: map[string]map[string]string{}, memorySnapshots: map[string]guestMemory{},
	}
}

func (m *model) pick(choices ...string) string { return choices[m.random.IntN(len(choices))] }

func (m *model) randomCommand() string {
	record := m.record()
	m.counter++
	create := fmt.Sprint("snapshot create s", m.counter)
	withMemory := fmt.Sprint("snapshot create --memory s", m.counter)
	choices := []string{"up", "up", "stop", "start", "node restart control0", create, create, create, "suspend", "suspend", withMemory, withMemory, withMemory}
	if len(record.Snapshots) > 0 {
		name := m.pick(record.SnapshotNames()...)
		choices = append(choices, "snapshot restore "+name, "snapshot restore "+name, "snapshot delete "+name, "snapshot delete "+name, "snapshot delete "+name)
	}
	workers := record.Plan.WithRole(report.RoleWorker)
	if len(workers) < 3 {
		choices = append(choices, "node add")
	}
	if len(workers) > 1 {
		choices = append(choices, "node remove "+workers[1+m.random.IntN(len(workers)-1)].Name)
	}
	if m.random.IntN(3) == 0 {
		choices = append(choices, m.pick("rebuild", "rebuild", "destroy"))
	}
	return m.pick(choices...)
}

// tryCommand runs a command, possibly with a fault. If the command fails without a fault, it must work after ensureRunning.
func (m *model) tryCommand(line string) {
	chosen := m.randomFault()
	if err := m.command(line, chosen); err == nil || chosen != noFault {
		return
	}
	m.ensureRunning()
	if err := m.command(line, noFault); err != nil && !m.isExpectedError(line, err) {
		m.Fatalf("%s: %v", line, err)
	}
}

// isExpectedError reports whether a command failed because its snapshot or node no longer exists.
// Either ensureRunning has removed it, or only an old state file lists it.
func (m *model) isExpectedError(line string, err error) bool {
	if report.Classify(err, report.KindOther).Kind == report.KindUsage {
		return true
	}
	return strings.HasPrefix(line, "snapshot restore") && m.restoreBackup != nil && strings.Contains(err.Error(), "is missing, so nothing was changed")
}

// command runs a command, updates the model with what took effect, and checks everything.
func (m *model) command(line string, chosen fault) error {
	before := m.record()
	uuids := m.domainUUIDs()
	err := m.withFault(chosen, func() error { return m.run(line) })
	m.Logf("%s (%+v): %v", line, chosen, err)
	after := m.record()
	m.trackMemory(line, before, after, uuids)
	name := line[strings.LastIndex(line, " ")+1:]
	_, listedBefore := before.Snapshot(name)
	_, listed := after.Snapshot(name)
	newLayer := after.Layer != before.Layer
	tookEffect := true
	switch {
	case line == "destroy":
		tookEffect = after.Destroying || after.ID == ""
		if tookEffect {
			m.forgetCluster()
		}
	case line == "rebuild" && before.ID != "":
		tookEffect = newLayer
		if tookEffect {
			m.disks = contents{}
			clear(m.firmware)
		}
	case strings.HasPrefix(line, "snapshot restore"):
		tookEffect = newLayer
		if tookEffect {
			m.disks = m.snapshots[name].clone()
			m.firmware = maps.Clone(m.firmwareSnapshots[name])
		}
	case strings.HasPrefix(line, "snapshot create"):
		tookEffect = listed
		if listed && !listedBefore {
			m.snapshots[name] = m.disks.clone()
			m.firmwareSnapshots[name] = maps.Clone(m.firmware)
		}
	case strings.HasPrefix(line, "snapshot delete"):
		tookEffect = !listed
	case strings.HasPrefix(line, "node remove"):
		_, planned := after.Plan.Node(name)
		tookEffect = !planned
		if tookEffect {
			maps.DeleteFunc(m.disks, func(id diskID, _ map[int]byte) bool { return id.node == name })
			delete(m.firmware, name)
		}
	}
	if err == nil && !tookEffect {
		m.Fatalf("%s succeeded but had no effect", line)
	}
	if line == "rebuild" || strings.HasPrefix(line, "node remove") || strings.HasPrefix(line, "snapshot restore") {
		m.forgetUnplannedNodes(after.Plan)
	}
	if len(after.Leaving) > 0 {
		// The user has agreed to delete that node. Finish the removal, because the model cannot undo it.
		m.checkStored(after)
		m.ensureRunning()
		return err
	}
	m.check(line, err, after)
	return err
}

func (m *model) forgetCluster() {
	m.disks = contents{}
	clear(m.firmware)
	clear(m.uuids)
	clear(m.added)
	m.restoreBackup = nil
}

func (m *model) forgetUnplannedNodes(plan report.Plan) {
	for node := range m.uuids {
		if _, planned := plan.Node(node); !planned {
			delete(m.uuids, node)
			delete(m.added, node)
		}
	}
}

// ensureRunning finishes an interrupted destroy and then runs `up`, as the error messages advise.
func (m *model) ensureRunning() {
	if m.record().Destroying {
		must(m.T, m.command("destroy", noFault))
	}
	if err := m.run("up"); err != nil {
		m.Fatalf("up: %v", err)
	}
	m.Log("up")
	m.check("up", nil, m.record())
}

func (m *model) check(line string, err error, record state.Record) {
	m.checkClone()
	if corruptions := m.manual.Corruptions(); len(corruptions) > 0 {
		m.Fatalf("memory was resumed on a changed disk: %v", corruptions)
	}
	if record.ID == "" || record.Destroying {
		if err == nil {
			m.checkNothingLeft()
		}
		return
	}
	m.checkStored(record)
	if err == nil && record.Stopped.IsZero() && !strings.HasPrefix(line, "snapshot delete") && line != "adopt" {
		m.checkRunningAndWrite(record)
		m.checkMemoryAndWrite(record)
		m.checkMemoryFiles(record)
	}
}

func (m *model) wantBlocks(what string, got map[int]byte, err error, want map[int]byte) {
	m.Helper()
	if err != nil || !maps.Equal(got, want) {
		m.Fatalf("%s contains %v (error %v), want %v", what, got, err, want)
	}
}

// checkStored reads each disk and each snapshot from the pool.
func (m *model) checkStored(record state.Record) {
	volumes := m.volumes()
	for id, want := range m.disks {
		disk := record.Names().Disk(id.node, id.index)
		head := record.ActiveVolume(disk)
		if below := record.Generation.Below[disk]; !slices.Contains(volumes, head) && len(below) > 0 {
			head = below[0]
		}
		got, err := m.manual.Blocks(head)
		m.wantBlocks(head, got, err, want)
	}
	for _, snapshot := range record.Snapshots {
		for id, want := range m.snapshots[snapshot.Name] {
			head := snapshot.Generation.Below[record.Names().Disk(id.node, id.index)][0]
			if m.restoreBackup != nil && !slices.Contains(volumes, head) {
				// An old state file lists a snapshot that was deleted since. Restoring it is refused.
				continue
			}
			got, err := m.manual.Blocks(head)
			m.wantBlocks("snapshot "+snapshot.Name+" in "+head, got, err, want)
		}
	}
}

// checkRunningAndWrite checks what each guest sees, and then writes another block to each disk.
func (m *model) checkRunningAndWrite(record state.Record) {
	for _, node := range record.Plan.Members() {
		domain := record.Names().Domain(node.Name)
		if uuid := m.manual.UUID(domain); m.uuids[node.Name] != "" && m.uuids[node.Name] != uuid {
			m.Fatalf("the UUID of %s has changed", domain)
		}
		m.uuids[node.Name] = m.manual.UUID(domain)
		details, err := m.hypervisor.InspectDomain(m.Context(), domain, nodeboot.Owner(record))
		device, hasDevice := m.added[node.Name]
		if err != nil || (hasDevice && !slices.Contains(details.Devices, device)) {
			m.Fatalf("%s has lost %+v: %v", domain, device, err)
		}
		if node.TPM {
			m.checkFirmwareAndWrite(node.Name)
		}
		for index := range 1 + len(node.ExtraDisksGiB) {
			id := diskID{node.Name, index}
			got, err := m.manual.GuestView(domain, vm.DiskTarget(index))
			m.wantBlocks(fmt.Sprint("the running disk ", id), got, err, m.disks[id])
			m.counter++
			block := m.random.IntN(8)
			got[block] = byte(1 + m.counter%255)
			must(m.T, m.manual.Write(domain, vm.DiskTarget(index), block, got[block]))
			m.disks[id] = got
		}
	}
}

func (m *model) checkFirmwareAndWrite(node string) {
	m.wantFirmware(node, m.firmware[node])
	m.counter++
	m.firmware[node] = strconv.Itoa(m.counter)
	must(m.T, m.manual.WriteFirmware("okd-"+node, m.firmware[node]))
}

func (m *model) checkNothingLeft() {
	if left := m.manual.TPMStates(); left > 0 {
		m.Fatalf("destroy left %d TPM states", left)
	}
	leftovers, err := machine.Leftovers(m.Context(), m.hypervisor)
	volumes := slices.DeleteFunc(m.volumes(), func(name string) bool { return m.clone != nil && slices.Contains(m.clone.needs, name) })
	if err != nil || len(leftovers)+len(volumes) > 0 || m.platform.Services(services.Setup{}).Running() || config.Exists(filepath.Dir(m.statePath())) {
		m.Fatalf("destroy left %v and %v, the services or the state: %v", leftovers, volumes, err)
	}
}

func (m *model) restoreEverySnapshot() {
	for _, name := range m.record().SnapshotNames() {
		line := "snapshot restore " + name
		if err := m.command(line, noFault); err != nil && !m.isExpectedError(line, err) {
			m.Fatalf("%s: %v", line, err)
		}
	}
}
