package machine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/machine/nodeboot"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// define creates the missing volumes of a stopped node, points its domain at them, and returns its disks.
func (f Fleet) define(ctx context.Context, n node) (disks []vm.Disk, err error) {
	if err := n.dataConflict(); err != nil {
		return nil, err
	}
	objects := n.Objects(n.PermanentVolumes())
	if n.TPM {
		n.uuid = cmp.Or(n.uuid, newUUID())
		objects = append(objects, n.tpmObject())
	}
	err = f.On(n.Host, func(hypervisor Hypervisor) error {
		base, err := baseImagePath(ctx, hypervisor, n)
		if err != nil {
			return err
		}
		create := func() error {
			disks, err = ensureDisks(ctx, hypervisor, n, base)
			if err != nil {
				return err
			}
			if err := f.uploadIgnitionConfig(ctx, hypervisor, n); err != nil {
				return err
			}
			if err := n.replaceFirmware(ctx, hypervisor); err != nil {
				return err
			}
			domain := n.Domain(disks)
			domain.UUID = n.uuid
			return hypervisor.UpdateDomain(ctx, domain, n.ownFiles())
		}
		return f.State.Track(create, objects...)
	})
	return disks, err
}

// ownFiles lists the disks and the NVRAM file that upikit has given the node's domain.
func (n node) ownFiles() []string {
	files := n.domain.diskFiles("")
	if n.domain != nil && n.domain.NVRAM != "" {
		files = append(files, n.domain.NVRAM)
	}
	return slices.DeleteFunc(files, func(file string) bool { return !n.isOwnFile(file) })
}

// newUUID returns a random UUID of version 4.
func newUUID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // never fails
	id[6] = id[6]&0x0f | 0x40
	id[8] = id[8]&0x3f | 0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

// baseImagePath returns the path of the base image of the node's boot disk. It returns "" for a node that is installed
// from a live system.
func baseImagePath(ctx context.Context, hypervisor Hypervisor, n node) (string, error) {
	if n.Installs() {
		return "", hypervisor.EnsurePool(ctx, n.Record.Libvirt.Pool)
	}
	base, complete, err := hypervisor.Base(ctx, n.Record.Libvirt.Pool, n.Record.Image.Volume)
	if err == nil && !complete {
		err = report.Errorf(report.KindHost, "base volume %s is missing or incomplete", n.Record.Image.Volume).WithRemedy("Run `upikit up` to upload it again.")
	}
	return base, err
}

// ensureDisks creates each missing top layer. Its backing file is the nearest frozen layer or, if there is none, the
// base image.
func ensureDisks(ctx context.Context, hypervisor Hypervisor, n node, base string) ([]vm.Disk, error) {
	var disks []vm.Disk
	for i, disk := range n.Disks() {
		var backing []string
		if len(disk.Below) > 0 {
			backing = n.pool.chain(disk.Below[0]).files
		} else if i == 0 && base != "" {
			backing = []string{base}
		}
		if top, exists := n.pool.byName[disk.Top]; exists {
			// A node that has never been started has no data on its disk, so the disk is recreated if its size or image
			// has changed.
			outdated := top.SizeGiB != disk.SizeGiB || top.Backing != firstOrEmpty(backing)
			if n.bootAttempted() || !outdated {
				backing = n.pool.chain(disk.Top).files[1:]
			} else if err := hypervisor.DeleteVolume(ctx, n.Record.Libvirt.Pool, disk.Top); err != nil {
				return nil, err
			}
		}
		file, err := hypervisor.EnsureVolume(ctx, n.Record.Libvirt.Pool, vm.Volume{Name: disk.Top, SizeGiB: disk.SizeGiB, Backing: firstOrEmpty(backing)})
		if err != nil {
			return nil, err
		}
		disks = append(disks, vm.Disk{Path: file, Backing: backing})
	}
	return disks, nil
}

func firstOrEmpty(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return list[0]
}

// uploadIgnitionConfig stores the Ignition config of a node that reads it through fw_cfg.
func (f Fleet) uploadIgnitionConfig(ctx context.Context, hypervisor Hypervisor, n node) error {
	if n.Installs() {
		return nil
	}
	return uploadFile(ctx, hypervisor, n.Record, n.Record.Names().Config(n.Name), f.State.Current().NodeConfig(n.Name))
}

func uploadFile(ctx context.Context, hypervisor Hypervisor, record state.Record, volume, source string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	_, err = hypervisor.PutFile(ctx, record.Libvirt.Pool, volume, file, info.Size())
	return err
}

// updateBoot applies change to the node's boot entry in the record. Once any node has a boot entry, the configs can no
// longer change.
func (f Fleet) updateBoot(n node, change func(*state.Boot)) error {
	boot, tried := f.State.Record().Generation.Boots[n.Name]
	if !tried {
		// Ignore the error: the digest is only used to warn about later edits.
		boot.Butane, _ = state.DigestFiles(n.Butane...)
		boot.At = time.Now().UTC()
	}
	change(&boot)
	return f.State.Update(func(r *state.Record) {
		r.Generation.Boots[n.Name] = boot
		r.Generation.Version = r.RunningVersion()
		// Once one node boots, the saved memory of the others is out of date.
		r.Memory = nil
	})
}

// interruptGrace is how long a VM start may continue after an interrupt, so that upikit knows whether the node booted.
const interruptGrace = 15 * time.Second

// powerOn records a boot of the node, and then calls start to boot it.
func (f Fleet) powerOn(ctx context.Context, n node, start func(context.Context, Hypervisor) error) error {
	_, tried := f.State.Record().Generation.Boots[n.Name]
	err := f.updateBoot(n, func(boot *state.Boot) {
		boot.At = time.Now().UTC()
		boot.ConsoleOffset = 0
	})
	if err != nil {
		return err
	}
	starting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(interruptGrace, cancel) })()
	err = f.On(n.Host, func(hypervisor Hypervisor) error {
		err := start(starting, hypervisor)
		if err == nil || tried {
			return err
		}
		// If the first start is known to have failed, remove the boot entry so that the configs can still change.
		domain, _ := hypervisor.FindDomain(starting, n.DomainName(), nodeboot.Owner(n.Record))
		if domain == nil || domain.State != "off" {
			return err
		}
		return errors.Join(err, f.State.Update(func(r *state.Record) {
			delete(r.Generation.Boots, n.Name)
			if !r.Generation.AnyNodeBooted() {
				r.Generation.Version = ""
			}
		}))
	})
	if err != nil {
		return fmt.Errorf("start %s: %w", n.Name, err)
	}
	return nil
}

// startFromDisk creates the node's missing volumes and domain, and starts the node from its disk.
func (f Fleet) startFromDisk(ctx context.Context, n node) error {
	if !n.domain.poweredOn() {
		if _, err := f.define(ctx, n); err != nil {
			return fmt.Errorf("create %s: %w", n.Name, err)
		}
	}
	if err := f.deleteLiveVolumes(ctx, n); err != nil {
		return err
	}
	err := f.powerOn(ctx, n, func(ctx context.Context, hypervisor Hypervisor) error {
		return hypervisor.StartDomain(ctx, n.DomainName(), nodeboot.Owner(n.Record))
	})
	if err != nil {
		return err
	}
	return f.confirmBoot(ctx, n)
}

// confirmBoot records that the node is running from its disk, and which firmware files it uses.
func (f Fleet) confirmBoot(ctx context.Context, n node) error {
	if n.TPM && n.domain.poweredOn() {
		// upikit may never have defined this domain with its TPM.
		if err := f.State.Update(func(r *state.Record) { r.AddToLedger(state.PhaseCreated, n.tpmObject()) }); err != nil {
			return err
		}
	}
	var used []firmwareFile
	var err error
	if len(n.firmwareFiles()) > 0 {
		err = f.On(n.Host, func(hypervisor Hypervisor) error {
			// A domain that has resumed from saved memory lacks the hardware that was added in the meantime.
			domain, err := hypervisor.FindDomain(ctx, n.DomainName(), nodeboot.Owner(n.Record))
			if domain != nil {
				used = n.unrecordedFirmware(*domain)
			}
			return err
		})
	}
	return errors.Join(err, f.updateBoot(n, func(boot *state.Boot) {
		boot.Confirmed = true
		for _, file := range used {
			*file.inUse(boot) = true
		}
	}))
}

func (f Fleet) deleteLiveVolumes(ctx context.Context, n node) error {
	leftOver := slices.DeleteFunc(f.State.Record().Ledger, func(o state.Object) bool { return !slices.Contains(n.LiveVolumes(), o.Name) })
	return f.deleteObjects(ctx, leftOver)
}

// deleteObjects deletes the volumes and TPM states among the given ledger entries, and then removes all of those entries
// from the ledger.
func (f Fleet) deleteObjects(ctx context.Context, objects []state.Object) error {
	if len(objects) == 0 {
		return nil
	}
	if err := f.deleteTPMStates(ctx, objects); err != nil {
		return err
	}
	for _, object := range objects {
		if object.Kind != state.KindVolume {
			continue
		}
		err := f.On(object.Host, func(hypervisor Hypervisor) error { return hypervisor.DeleteVolume(ctx, object.Pool, object.Name) })
		if err != nil {
			return err
		}
	}
	return f.State.Update(func(r *state.Record) {
		r.RemoveFromLedger(func(o state.Object) bool { return slices.Contains(objects, o) })
	})
}
