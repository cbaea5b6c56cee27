package vm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/upikit/upikit/report"
)

// A merge never changes what is read through its upper layer or anything above it, so it can be
// interrupted at any point and started again. It deletes no file.

// PullLayers copies all layers between the top layer of a running domain's disk and base into the top layer, and then
// makes base its backing file. If base is "", it copies all layers. It waits until the merge has finished.
func (h *Hypervisor) PullLayers(ctx context.Context, name string, owner Owner, target, base string) error {
	return h.do(ctx, fmt.Sprintf("merge the layers of %s in domain %q", target, name), func(s *session) error {
		d, err := s.requireOwnedDomain(name, owner)
		if err != nil {
			return err
		}
		return s.pull(d.handle, target, base)
	})
}

// CommitLayers copies the layer upper of a running domain's disk, and the layers between it and lower, down into lower.
// Afterwards, lower is the backing file of the layer above upper. upper must not be the top layer, and nothing else may
// need the old content of lower. It waits until the merge has finished.
func (h *Hypervisor) CommitLayers(ctx context.Context, name string, owner Owner, target, upper, lower string) error {
	return h.do(ctx, fmt.Sprintf("merge the layers of %s in domain %q", target, name), func(s *session) error {
		d, err := s.requireOwnedDomain(name, owner)
		if err != nil {
			return err
		}
		start := func() error {
			return s.DomainBlockCommit(d.handle, target, libvirt.OptString{lower}, libvirt.OptString{upper}, 0, 0)
		}
		return s.runBlockJob(d.handle, target, start, func(backing []string) bool { return !slices.Contains(backing, upper) })
	})
}

// PullLayersOffline is like PullLayers, for a disk that no running domain uses. libvirt can merge only in a running
// QEMU process, so the disk is attached to a temporary paused domain with the given name. That domain is destroyed at
// the latest when the connection closes.
func (h *Hypervisor) PullLayersOffline(ctx context.Context, name string, disk Disk, base string) error {
	return h.do(ctx, "merge the backing files of "+disk.Path, func(s *session) error {
		if err := checkName("domain", name); err != nil {
			return err
		}
		holder := libvirtxml.Domain{
			Type:   "qemu",
			Name:   name,
			Memory: &libvirtxml.DomainMemory{Value: 64, Unit: "MiB"},
			OS:     &libvirtxml.DomainOS{Type: &libvirtxml.DomainOSType{Arch: "x86_64", Machine: "q35", Type: "hvm"}},
			Devices: &libvirtxml.DomainDeviceList{
				Controllers: []libvirtxml.DomainController{{Type: "usb", Model: "none"}},
				MemBalloon:  &libvirtxml.DomainMemBalloon{Model: "none"},
				Disks:       []libvirtxml.DomainDisk{disk.definition(DiskTarget(0))},
			},
		}
		document, err := holder.Marshal()
		if err != nil {
			return err
		}
		handle, err := s.DomainCreateXML(document, libvirt.DomainStartPaused|libvirt.DomainStartAutodestroy)
		if err == nil {
			err = s.pull(handle, DiskTarget(0), base)
			err = cmp.Or(err, s.DomainDestroy(handle))
		}
		return cmp.Or(err, s.removeLogs(name))
	})
}

func (s *session) pull(handle libvirt.Domain, target, base string) error {
	var rest libvirt.OptString
	if base != "" {
		rest = libvirt.OptString{base}
	}
	start := func() error { return s.DomainBlockRebase(handle, target, rest, 0, 0) }
	return s.runBlockJob(handle, target, start, func(backing []string) bool { return len(backing) == 0 || backing[0] == base })
}

// runBlockJob starts a block job and waits for it. It first waits for any job left by an interrupted caller, which may
// do the same work. libvirt forgets a job once it has ended, so only the disk's backing files show whether it
// succeeded.
func (s *session) runBlockJob(handle libvirt.Domain, target string, start func() error, merged func(backing []string) bool) error {
	backing, err := s.backingAfterJob(handle, target)
	if err != nil || merged(backing) {
		return err
	}
	if err := start(); err != nil {
		return err
	}
	backing, err = s.backingAfterJob(handle, target)
	if err != nil || merged(backing) {
		return err
	}
	return report.Errorf(report.KindHost, "QEMU stopped before the merge finished").
		WithRemedy("Check that the storage pool has free space.")
}

// backingAfterJob waits until the disk has no block job, and lists its backing files, the nearest first.
func (s *session) backingAfterJob(handle libvirt.Domain, target string) ([]string, error) {
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		running, kind, _, _, _, err := s.DomainGetBlockJobInfo(handle, target, 0)
		if err != nil {
			return nil, err
		}
		if running == 0 {
			break
		}
		// Other job types wait for their creator to finish them, so they would never end.
		if job := libvirt.DomainBlockJobType(kind); job != libvirt.DomainBlockJobTypePull && job != libvirt.DomainBlockJobTypeCommit {
			return nil, report.Errorf(report.KindHost, "the disk has a block job that upikit did not start").WithRemedy("Finish or abort it with `virsh blockjob`.")
		}
		time.Sleep(pause)
	}
	document, err := s.DomainGetXMLDesc(handle, 0)
	if err != nil {
		return nil, err
	}
	var def libvirtxml.Domain
	if err := def.Unmarshal(document); err != nil {
		return nil, err
	}
	var backing []string
	for _, disk := range def.Devices.Disks {
		if disk.Target.Dev != target {
			continue
		}
		for store := disk.BackingStore; store != nil && store.Source != nil && store.Source.File != nil; store = store.BackingStore {
			backing = append(backing, store.Source.File.File)
		}
	}
	return backing, nil
}
