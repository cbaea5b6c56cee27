package steps

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/step"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// machine is a planned node and what libvirt has of it.
type machine struct {
	report.Node
	record  state.Record
	domain  *vm.DomainInfo
	hasDisk bool
	// foreignVolume has a name that the node needs, and is not in the ledger.
	foreignVolume string
}

// volumeStem begins the names of a node's volumes. Its dot keeps compute1's apart from compute10's.
func volumeStem(r state.Record, node string) string { return r.VolumePrefix() + node + "." }

func (m machine) diskName(index int) string {
	if index == 0 {
		return volumeStem(m.record, m.Name) + "qcow2"
	}
	return fmt.Sprintf("%sdisk%d.qcow2", volumeStem(m.record, m.Name), index)
}

func (m machine) configName() string { return volumeStem(m.record, m.Name) + "ign" }

func (m machine) volumeNames() []string {
	names := []string{m.configName()}
	if m.Installs() {
		names = m.liveVolumeNames()
	}
	for i := range 1 + len(m.ExtraDisksGiB) {
		names = append(names, m.diskName(i))
	}
	return names
}

func (m machine) running() bool { return m.domain != nil && m.domain.State == "running" }

func (m machine) check() step.Result {
	booted := m.record.Generation.Boots[m.Name].Confirmed
	switch {
	case m.domain != nil && m.domain.Owner != owner(m.record):
		return foreign("domain", m.domain.Name, m.domain.Owner)
	case m.foreignVolume != "":
		return foreign("volume", m.foreignVolume, vm.Owner{})
	case !booted && m.Role != report.RoleWorker && expired(m.record.Generation):
		return step.Conflict(report.Errorf(report.KindBootstrap, "the install's certificates ran out before %s had booted", m.Name).
			WithRemedy("Start again: %s.", newInstall))
	case !booted:
		return step.Pending("make %s at %s", m.Name, m.Address)
	case m.running():
		return step.Done()
	case m.domain != nil && m.domain.State == "paused":
		return step.Drifted("%s is paused", m.Name)
	case m.Role == report.RoleBootstrap && (!m.hasDisk || !bootstrapSurvivesReboot(m.record.Release)):
		return step.Conflict(report.Errorf(report.KindBootstrap, "the bootstrap node stopped before it had finished, and cannot resume").
			WithRemedy("Start again: %s.", newInstall))
	case !m.hasDisk && m.Role == report.RoleMaster:
		return step.Conflict(report.Errorf(report.KindHost, "the disk of %s is gone, and its etcd member with it", m.Name).
			WithRemedy("Restore the volume %s, or %s.", m.diskName(0), newInstall))
	case !m.hasDisk:
		return step.Drifted("the disk of %s is gone; it will join again as a new node", m.Name)
	case m.domain == nil:
		return step.Drifted("the domain of %s is gone; its disk is intact", m.Name)
	default:
		return step.Drifted("%s is %s", m.Name, m.domain.State)
	}
}

// expired configs can neither be used nor, since a node has read them, be rendered again.
func expired(g state.Generation) bool { return g.Frozen() && time.Since(g.Rendered) > 24*time.Hour }

// From 4.19 the bootstrap node pulls its image anew at each boot, and fails on the first pull's remains.
func bootstrapSurvivesReboot(r state.Release) bool { return r.Major == 4 && r.Minor < 19 }

// bringUp makes what a node lacks and starts it.
func (w *World) bringUp(ctx context.Context, hypervisor *vm.Hypervisor, m machine) error {
	before, tried := m.record.Generation.Boots[m.Name]
	boot := before
	boot.At = time.Now().UTC()
	if !tried {
		// Without a digest there is only no warning if the files change.
		boot.Butane, _ = digestFiles(m.Butane...)
	}
	setBoot := func() error { return w.State.Update(func(r *state.Record) { r.Generation.Boots[m.Name] = boot }) }
	if m.domain == nil || m.domain.State == "off" || m.domain.State == "crashed" {
		if err := w.define(ctx, hypervisor, m, !tried); err != nil {
			return fmt.Errorf("make %s: %w", m.Name, err)
		}
	}
	if err := setBoot(); err != nil {
		return err
	}
	// An interrupt must not leave it open whether the node has booted.
	start, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
	defer cancel()
	if err := hypervisor.StartDomain(start, m.record.Domain(m.Name)); err != nil {
		if !tried && neverRan(start, hypervisor, m.record.Domain(m.Name)) {
			err = errors.Join(err, w.State.Update(func(r *state.Record) { delete(r.Generation.Boots, m.Name) }))
		}
		return fmt.Errorf("start %s: %w", m.Name, err)
	}
	boot.Confirmed = true
	return setBoot()
}

// neverRan confirms a failed start, so that the configs stay open to change.
func neverRan(ctx context.Context, hypervisor *vm.Hypervisor, name string) bool {
	domains, _ := hypervisor.Domains(ctx)
	for _, domain := range domains {
		if domain.Name == name {
			return domain.State == "off"
		}
	}
	return false
}

// define makes a node's volumes and its domain. A fresh node's old volumes hold nothing,
// and may be of another size or image.
func (w *World) define(ctx context.Context, hypervisor *vm.Hypervisor, m machine, fresh bool) error {
	record, pool := m.record, m.record.Libvirt.Pool
	base, _, err := hypervisor.Base(ctx, pool, record.Image.Volume)
	if err != nil {
		return err
	}
	config, err := os.ReadFile(w.State.Current().NodeConfig(m.Name))
	if err != nil {
		return err
	}
	domain := vm.Domain{
		Name: record.Domain(m.Name), Node: m.Name, Owner: owner(record), CPUs: m.CPUs, MemoryMiB: m.MemoryMiB,
		Emulate: w.Lab.Libvirt.Emulate, Network: record.Network(), MAC: m.MAC,
	}
	disks := []vm.Volume{{Name: m.diskName(0), SizeGiB: m.DiskGiB, Backing: base}}
	for i, size := range m.ExtraDisksGiB {
		disks = append(disks, vm.Volume{Name: m.diskName(i + 1), SizeGiB: size})
	}
	objects := []state.Object{{Host: m.Host, Kind: state.KindDomain, Name: domain.Name, Node: m.Name}}
	for _, name := range m.volumeNames() {
		objects = append(objects, state.Object{Host: m.Host, Kind: state.KindVolume, Name: name, Node: m.Name, Pool: pool})
	}
	return w.making(func() (err error) {
		for _, disk := range disks {
			if fresh && m.hasDisk {
				if err := hypervisor.DeleteVolume(ctx, pool, disk.Name); err != nil {
					return err
				}
			}
			path, err := hypervisor.EnsureVolume(ctx, pool, disk)
			if err != nil {
				return err
			}
			domain.Disks = append(domain.Disks, vm.Disk{Path: path, Backing: disk.Backing})
		}
		if domain.IgnitionPath, err = hypervisor.PutFile(ctx, pool, m.configName(), config); err != nil {
			return err
		}
		return hypervisor.DefineDomain(ctx, domain)
	}, objects...)
}
