package steps

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/upikit/upikit/internal/fleet"
	"github.com/upikit/upikit/internal/state"
)

// startLive defines the machine to boot from its disk, and runs the live system in it this once.
func (i *install) startLive(ctx context.Context) error {
	w := i.world
	poolDir, err := w.define(ctx, i.hypervisor, i.machine, !w.tried(i.machine))
	if err == nil {
		err = w.making(func() error { return i.putLiveVolumes(ctx) }, i.volumeObjects(i.liveVolumeNames())...)
	}
	if err != nil {
		return fmt.Errorf("make %s: %w", i.Name, err)
	}
	return w.start(ctx, i.hypervisor, i.machine, func(ctx context.Context) error {
		// A worker that has lost its disk was confirmed before.
		if err := w.updateBoot(i.machine, func(boot *state.Boot) { boot.Confirmed = false }); err != nil {
			return err
		}
		return i.hypervisor.RunOnce(ctx, w.domainOf(i.machine, poolDir, "", true))
	})
}

// putLiveVolumes gives each machine its own kernel and initramfs, since libvirt changes their owner and label while it runs.
func (i *install) putLiveVolumes(ctx context.Context) error {
	hash, err := i.world.storedHash(i.machine)
	if err != nil {
		return err
	}
	config, err := i.liveConfig(hash)
	if err != nil {
		return err
	}
	if _, err := i.hypervisor.PutFile(ctx, i.record.Libvirt.Pool, i.liveConfigName(), config); err != nil {
		return err
	}
	if err := i.putCopy(ctx, i.kernelName(), i.record.Live.Kernel); err != nil {
		return err
	}
	return i.putCopy(ctx, i.initramfsName(), i.record.Live.Initramfs)
}

func (i *install) putCopy(ctx context.Context, volume, source string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	_, err = i.hypervisor.PutLargeFile(ctx, i.record.Libvirt.Pool, volume, file, info.Size())
	return err
}

// dropLiveVolumes deletes those that the ledger has.
func (w *World) dropLiveVolumes(ctx context.Context, hypervisor *fleet.Fleet, m machine) error {
	record := w.State.Record()
	names := slices.DeleteFunc(m.liveVolumeNames(), func(name string) bool { return !record.Entered(state.KindVolume, name) })
	if len(names) == 0 {
		return nil
	}
	for _, name := range names {
		if err := hypervisor.DeleteVolume(ctx, record.Libvirt.Pool, name); err != nil {
			return err
		}
	}
	return w.State.Update(func(r *state.Record) {
		r.Strike(func(o state.Object) bool { return o.Kind == state.KindVolume && slices.Contains(names, o.Name) })
	})
}
