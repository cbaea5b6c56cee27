package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	"github.com/upikit/upikit/internal/fleet"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// bringUp makes what a node lacks and starts it from its disk.
func (w *World) bringUp(ctx context.Context, hypervisor *fleet.Fleet, m machine) error {
	if !m.powered() {
		// A disk that a live system has installed is never fresh, whoever started that.
		if _, err := w.define(ctx, hypervisor, m, !w.tried(m) && !m.Installs()); err != nil {
			return fmt.Errorf("make %s: %w", m.Name, err)
		}
	}
	if err := w.dropLiveVolumes(ctx, hypervisor, m); err != nil {
		return err
	}
	err := w.start(ctx, hypervisor, m, func(ctx context.Context) error { return hypervisor.StartDomain(ctx, m.record.Names().Domain(m.Name)) })
	if err != nil {
		return err
	}
	return w.updateBoot(m, func(boot *state.Boot) { boot.Confirmed = true })
}

// tried says whether the node may have read its config.
func (w *World) tried(m machine) bool {
	_, tried := w.State.Record().Generation.Boots[m.Name]
	return tried
}

// updateBoot changes the node's entry among the boots. A new one freezes the configs.
func (w *World) updateBoot(m machine, change func(*state.Boot)) error {
	boot, tried := w.State.Record().Generation.Boots[m.Name]
	if !tried {
		// Without a digest there is only no warning if the files change.
		boot.Butane, _ = digestFiles(m.Butane...)
		boot.At = time.Now().UTC()
	}
	change(&boot)
	return w.State.Update(func(r *state.Record) { r.Generation.Boots[m.Name] = boot })
}

// start records a boot, and then has powerOn make it.
func (w *World) start(ctx context.Context, hypervisor *fleet.Fleet, m machine, powerOn func(context.Context) error) error {
	tried := w.tried(m)
	if err := w.updateBoot(m, func(boot *state.Boot) { boot.At = time.Now().UTC() }); err != nil {
		return err
	}
	// An interrupt must not leave it open whether the node has booted.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
	defer cancel()
	err := powerOn(ctx)
	if err == nil {
		return nil
	}
	// After a start that is seen to have failed, the configs stay open to change.
	if domain, _ := hypervisor.FindDomain(ctx, m.record.Names().Domain(m.Name), owner(m.record)); !tried && domain != nil && domain.State == "off" {
		err = errors.Join(err, w.State.Update(func(r *state.Record) { delete(r.Generation.Boots, m.Name) }))
	}
	return fmt.Errorf("start %s: %w", m.Name, err)
}

// objects are the node's domain and these volumes, for the ledger.
func (m machine) objects(volumes []string) []state.Object {
	return append(m.volumeObjects(volumes), state.Object{Host: m.Host, Kind: state.KindDomain, Name: m.record.Names().Domain(m.Name), Node: m.Name})
}

func (m machine) volumeObjects(names []string) []state.Object {
	var objects []state.Object
	for _, name := range names {
		objects = append(objects, state.Object{Host: m.Host, Kind: state.KindVolume, Name: name, Node: m.Name, Pool: m.record.Libvirt.Pool})
	}
	return objects
}

// define makes a node's volumes and the domain that boots from them, and returns their directory.
// A fresh node's old volumes hold nothing, and may be of another size or image.
func (w *World) define(ctx context.Context, hypervisor *fleet.Fleet, m machine, fresh bool) (poolDir string, err error) {
	pool, base := m.record.Libvirt.Pool, ""
	if m.Installs() {
		err = hypervisor.EnsurePool(ctx, pool, m.record.Names().Domain(m.Name))
	} else {
		var whole bool
		if base, whole, err = hypervisor.Base(ctx, pool, m.record.Image.Volume); err == nil && !whole {
			err = report.Errorf(report.KindHost, "the base volume %s is gone", m.record.Image.Volume).WithRemedy("Run `upikit up`, which stores it again.")
		}
	}
	if err != nil {
		return "", err
	}
	disks, err := m.volumes(ctx, hypervisor, base)
	if err != nil {
		return "", err
	}
	err = w.making(func() error {
		for _, disk := range disks {
			if fresh && m.hasDisk {
				if err := hypervisor.DeleteVolume(ctx, pool, disk.Name); err != nil {
					return err
				}
			}
			file, err := hypervisor.EnsureVolume(ctx, pool, disk)
			if err != nil {
				return err
			}
			poolDir = path.Dir(file)
		}
		if !m.Installs() {
			config, err := os.ReadFile(w.State.Current().NodeConfig(m.Name))
			if err != nil {
				return err
			}
			if _, err := hypervisor.PutFile(ctx, pool, m.configName(), config); err != nil {
				return err
			}
		}
		return hypervisor.DefineDomain(ctx, w.domainOf(m, poolDir, base, false))
	}, m.objects(m.lastingVolumeNames())...)
	return poolDir, err
}

// volumes describes the node's disks, each on its nearest frozen layer or else on the base volume.
func (m machine) volumes(ctx context.Context, hypervisor *fleet.Fleet, base string) ([]vm.Volume, error) {
	var disks []vm.Volume
	for i, size := range append([]int{m.DiskGiB}, m.ExtraDisksGiB...) {
		disk := vm.Volume{Name: m.diskName(i), SizeGiB: size}
		if below := m.record.Generation.Below[m.disk(i)]; len(below) > 0 {
			file, whole, err := hypervisor.Base(ctx, m.record.Libvirt.Pool, below[0])
			if disk.Backing = file; !whole {
				return nil, cmp.Or[error](err, report.Errorf(report.KindHost, "the volume %s, which a snapshot froze, is gone", below[0]).
					WithRemedy("Put it back, or %s.", newInstall))
			}
		} else if i == 0 {
			disk.Backing = base
		}
		disks = append(disks, disk)
	}
	return disks, nil
}
