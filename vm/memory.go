package vm

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/upikit/upikit/report"
)

// ErrUnusableMemory is wrapped by the error for saved memory that libvirt or QEMU rejects. Other errors of a load are
// problems of the host, and the same load may work later.
var ErrUnusableMemory = errors.New("the saved memory cannot be loaded")

// MemoryStore saves the memory of domains in volumes, and loads it again. Unlike a managed save, such a volume can be
// loaded many times, and libvirt never loads it on its own. The caller must make sure that the disks have the same
// content at a load as at the save.
type MemoryStore struct{ h *Hypervisor }

// NewMemoryStore returns a store that uses the connections of h.
func NewMemoryStore(h *Hypervisor) MemoryStore { return MemoryStore{h} }

// SaveMemory writes the memory of the owner's domain to a volume that only root can read, and turns the domain off. It
// replaces any volume with the same name. If the save fails, the domain stays as it was. If ctx ends, libvirt continues
// the save; see [MemoryStore.AwaitMemory].
func (m MemoryStore) SaveMemory(ctx context.Context, name string, owner Owner, pool, volume string) error {
	return m.transfer(ctx, fmt.Sprintf("save the memory of domain %q", name), func(s *session) error {
		if err := checkName("volume", volume); err != nil {
			return err
		}
		if err := s.awaitJob(name, owner); err != nil {
			return err
		}
		d, err := s.requireOwnedDomain(name, owner)
		if err != nil {
			return err
		}
		// After a lost connection, the volume may have the only copy of the memory.
		if d.state == libvirt.DomainShutoff {
			return report.Errorf(report.KindHost, "the domain is not running")
		}
		p, err := s.requirePool(pool)
		if err != nil {
			return err
		}
		_, def, err := s.findPool(pool)
		if err != nil {
			return err
		}
		// libvirt would keep the mode of an existing file.
		if err := p.remove(volume); err != nil {
			return err
		}
		return s.DomainSaveFlags(d.handle, path.Join(def.Target.Path, volume), nil, 0)
	})
}

// LoadMemory starts the owner's domain from saved memory, and leaves it paused with the reason [ReasonLoaded]. The
// domain must be off. Until it is off again, it has the size and the devices that it had at the save, but uses the files
// of disks. Its definition and the volume are not changed.
func (m MemoryStore) LoadMemory(ctx context.Context, name string, owner Owner, pool, volume string, disks []Disk) error {
	return m.transfer(ctx, fmt.Sprintf("resume domain %q", name), func(s *session) error {
		d, err := s.requireOwnedDomain(name, owner)
		if err != nil {
			return err
		}
		if d.state != libvirt.DomainShutoff {
			return report.Errorf(report.KindHost, "the domain is already running")
		}
		if d.def.Type == "kvm" {
			if err := s.checkKVM(); err != nil {
				return err
			}
		}
		file, saved, err := s.savedDefinition(pool, volume)
		if err != nil {
			return err
		}
		if saved.Name != name || saved.UUID != d.def.UUID {
			return fmt.Errorf("%w: it belongs to another domain", ErrUnusableMemory)
		}
		if err := replaceDiskFiles(saved.Devices.Disks, disks); err != nil {
			return err
		}
		document, err := saved.Marshal()
		if err != nil {
			return err
		}
		return blameLoad(s.DomainRestoreFlags(file, libvirt.OptString{document}, uint32(libvirt.DomainSavePaused)))
	})
}

// CheckMemory reads the header of saved memory, which libvirt completes last. It does not read the memory itself.
func (m MemoryStore) CheckMemory(ctx context.Context, pool, volume string) error {
	_, err := call(ctx, m.h, fmt.Sprintf("read volume %q in pool %q", volume, pool), func(s *session) (string, error) {
		file, _, err := s.savedDefinition(pool, volume)
		return file, err
	})
	return err
}

// AwaitMemory waits for a save or a load that an interrupted caller has left to libvirt. It is not an error if the
// domain is off or does not exist.
func (m MemoryStore) AwaitMemory(ctx context.Context, name string, owner Owner) error {
	return m.h.do(ctx, fmt.Sprintf("wait for domain %q", name), func(s *session) error { return s.awaitJob(name, owner) })
}

func (m MemoryStore) transfer(ctx context.Context, what string, op func(*session) error) error {
	_, err := callWithTimeout(ctx, m.h, memoryTimeout, what, func(s *session) (struct{}, error) { return struct{}{}, op(s) })
	return err
}

func (s *session) awaitJob(name string, owner Owner) error {
	for ; ; time.Sleep(retryInterval) {
		d, err := s.findOwnedDomain(name, owner)
		if d == nil || d.state != libvirt.DomainPaused {
			return err
		}
		if libvirt.DomainPausedReason(d.reason) == libvirt.DomainPausedStartingUp {
			continue
		}
		job, _, err := s.DomainGetJobStats(d.handle, 0)
		if err != nil || libvirt.DomainJobType(job) == libvirt.DomainJobNone {
			// The domain goes off at the end of a save.
			return ignoreCodes(err, libvirt.ErrOperationInvalid, libvirt.ErrNoDomain)
		}
	}
}

// savedDefinition returns the path of a volume with saved memory, and the definition in its header.
func (s *session) savedDefinition(pool, volume string) (string, *libvirtxml.Domain, error) {
	handle, err := s.findVolume(pool, volume)
	if err != nil {
		return "", nil, err
	}
	if handle == nil {
		return "", nil, fmt.Errorf("%w: the volume does not exist", ErrUnusableMemory)
	}
	document, err := s.DomainSaveImageGetXMLDesc(handle.Key, uint32(libvirt.DomainSaveImageXMLSecure))
	if err != nil {
		return "", nil, blameHeader(err)
	}
	def := &libvirtxml.Domain{Devices: &libvirtxml.DomainDeviceList{}}
	return handle.Key, def, def.Unmarshal(document)
}

// replaceDiskFiles gives every saved disk its new files. A disk that kept its old file could write to a frozen layer.
func replaceDiskFiles(saved []libvirtxml.DomainDisk, disks []Disk) error {
	var wanted []libvirtxml.DomainDisk
	for i, disk := range disks {
		wanted = append(wanted, disk.definition(DiskTarget(i)))
	}
	for i, have := range saved {
		j := slices.IndexFunc(wanted, func(want libvirtxml.DomainDisk) bool { return want.Target.Dev == have.Target.Dev })
		if j < 0 {
			return fmt.Errorf("%w: it needs disk %s", ErrUnusableMemory, have.Target.Dev)
		}
		saved[i].Source = wanted[j].Source
		saved[i].BackingStore = wanted[j].BackingStore
	}
	return nil
}

// blameHeader wraps ErrUnusableMemory around libvirt's error for the header of saved memory, unless the host is at fault.
func blameHeader(err error) error {
	_, fromLibvirt := errors.AsType[libvirt.Error](err)
	if !fromLibvirt || hasCode(err, libvirt.ErrSystemError, libvirt.ErrAccessDenied) || remedyFor(err) != "" {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnusableMemory, err)
}

// rejectedByQEMU matches what QEMU prints for memory that it cannot load. libvirt has no error code for this.
var rejectedByQEMU = regexp.MustCompile(`load of migration failed|error while loading state`)

// blameLoad wraps ErrUnusableMemory around the error of a load if QEMU has rejected the memory. Callers delete such
// memory, so an unknown error counts as a problem of the host.
func blameLoad(err error) error {
	if err == nil || !rejectedByQEMU.MatchString(err.Error()) || remedyFor(err) != "" {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnusableMemory, err)
}
