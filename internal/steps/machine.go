package steps

import (
	"fmt"
	"path"
	"time"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// machine is a planned node and what libvirt has of it.
type machine struct {
	report.Node
	record  state.Record
	domain  *vm.DomainInfo
	hasDisk bool
	// found lists those of its volumes that exist.
	found []string
	// foreignVolume has a name that the node needs, and is not in the ledger.
	foreignVolume string
	// joined is set for an external machine that is known to have joined.
	joined bool
}

// volumeStem begins the names of a node's volumes. Its dot keeps compute1's apart from compute10's.
func volumeStem(r state.Record, node string) string { return r.Names().VolumePrefix() + node + "." }

// diskName is the volume that a disk is written to.
func (m machine) diskName(index int) string { return m.record.Top(m.disk(index)) }

// backing lists the files beneath that volume, the nearest first.
func (m machine) backing(index int, poolDir, basePath string) []string {
	var files []string
	for _, name := range m.record.Generation.Below[m.disk(index)] {
		files = append(files, path.Join(poolDir, name))
	}
	if index == 0 && !m.Installs() {
		files = append(files, basePath)
	}
	return files
}

func (m machine) disks() []string {
	var names []string
	for i := range 1 + len(m.ExtraDisksGiB) {
		names = append(names, m.disk(i))
	}
	return names
}

// disk names a disk through all its layers.
func (m machine) disk(index int) string {
	if index == 0 {
		return volumeStem(m.record, m.Name) + "qcow2"
	}
	return fmt.Sprintf("%sdisk%d.qcow2", volumeStem(m.record, m.Name), index)
}

func (m machine) configName() string { return volumeStem(m.record, m.Name) + "ign" }

// volumeNames lists every volume that the node ever has.
func (m machine) volumeNames() []string {
	if m.Installs() {
		return append(m.liveVolumeNames(), m.lastingVolumeNames()...)
	}
	return m.lastingVolumeNames()
}

func (m machine) lastingVolumeNames() []string {
	var names []string
	if !m.Installs() {
		names = append(names, m.configName())
	}
	for i := range 1 + len(m.ExtraDisksGiB) {
		names = append(names, m.diskName(i))
	}
	return names
}

func (m machine) running() bool { return m.domain != nil && m.domain.State == "running" }

// powered is also true of a domain that is paused or on its way down.
func (m machine) powered() bool {
	return m.domain != nil && m.domain.State != "off" && m.domain.State != "crashed"
}

func (m machine) installing() bool { return m.Installs() && m.powered() && m.domain.DirectKernel }

func (m machine) check() engine.Result {
	booted := m.record.Generation.Boots[m.Name].Confirmed
	switch {
	case m.joined:
		return engine.Done()
	case m.External:
		return engine.Pending("say how to install %s at %s", m.Name, m.Address)
	case m.domain != nil && m.domain.Owner != owner(m.record):
		return foreign("domain", m.domain.Name, m.domain.Owner)
	case m.foreignVolume != "":
		return foreign("volume", m.foreignVolume, vm.Owner{})
	case !booted && m.Role != report.RoleWorker && expired(m.record.Generation):
		return engine.Conflict(report.Errorf(report.KindBootstrap, "the install's certificates ran out before %s had booted", m.Name).
			WithRemedy("Start again: %s.", newInstall))
	case m.installing():
		return engine.Pending("wait until %s is installed, and start it from its disk", m.Name)
	case !booted && m.Installs():
		return engine.Pending("install %s at %s from the live system", m.Name, m.Address)
	case !booted:
		return engine.Pending("make %s at %s", m.Name, m.Address)
	case m.running() && (m.domain.CPUs != m.CPUs || m.domain.MemoryMiB != m.MemoryMiB || len(m.domain.Disks) != len(m.disks())):
		return engine.Result{State: report.StepDone, Reasons: []string{
			fmt.Sprintf("at its next start %s gets %d CPUs, %d MiB and %d extra disks", m.Name, m.CPUs, m.MemoryMiB, len(m.ExtraDisksGiB)),
		}}
	case m.running():
		return engine.Done()
	case m.domain != nil && m.domain.State == "paused":
		return engine.Drifted("%s is paused", m.Name)
	case m.Role == report.RoleBootstrap && (!m.hasDisk || !bootstrapSurvivesReboot(m.record.Release)):
		return engine.Conflict(report.Errorf(report.KindBootstrap, "the bootstrap node stopped before it had finished, and cannot resume").
			WithRemedy("Start again: %s.", newInstall))
	case !m.hasDisk && m.Role == report.RoleMaster:
		return engine.Conflict(report.Errorf(report.KindHost, "the disk of %s is gone, and its etcd member with it", m.Name).
			WithRemedy("Restore the volume %s, or %s.", m.diskName(0), newInstall))
	case !m.hasDisk:
		return engine.Drifted("the disk of %s is gone; it will join again as a new node", m.Name)
	case m.domain == nil:
		return engine.Drifted("the domain of %s is gone; its disk is intact", m.Name)
	default:
		return engine.Drifted("%s is %s", m.Name, m.domain.State)
	}
}

// expired configs can neither be used nor, since a node has read them, be rendered again.
func expired(g state.Generation) bool { return g.Frozen() && time.Since(g.Rendered) > 24*time.Hour }

// From 4.19 the bootstrap node pulls its image anew at each boot, and fails on the first pull's remains.
func bootstrapSurvivesReboot(r state.Release) bool { return r.Major == 4 && r.Minor < 19 }
