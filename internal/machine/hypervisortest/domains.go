package hypervisortest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/upikit/upikit/vm"
)

type domain struct {
	uuid    string
	defined vm.Domain
	// running is nil for a domain that is off.
	running   *vm.Domain
	added     []vm.Device
	snapshots []string
	unplugged bool
	// paused and linkDown apply only while the domain runs.
	paused, linkDown bool
	// shutDown is set if the guest ended the last run.
	shutDown bool
	// saved is what was running at the time of a managed save.
	saved *vm.Domain
	// usersTPM is set if the TPM was added with virsh.
	usersTPM bool
	memory   guestMemory
}

func (d *domain) info() vm.DomainInfo {
	now := d.defined
	state := "off"
	if d.running != nil {
		now = *d.running
		state = "running"
	}
	info := vm.DomainInfo{
		Name: now.Name, UUID: d.uuid, Node: now.Node, Owner: now.Owner, State: state,
		CPUs: now.CPUs, MemoryMiB: now.MemoryMiB, MAC: now.MAC, DirectKernel: now.Kernel != nil,
		NVRAM: now.NVRAM, TPM: now.TPM, HostDevices: now.HostDevices, OwnHostDevices: now.HostDevices,
	}
	if d.running != nil && d.paused {
		info.State = "paused"
		info.Reason = "by a user"
	}
	if d.running != nil && d.memory.expected != nil {
		info.Reason = vm.ReasonLoaded
	}
	if d.running == nil && d.shutDown {
		info.Reason = vm.ReasonShutDown
	}
	if d.running != nil && d.linkDown {
		info.DownLinks = []string{now.MAC}
	}
	for _, device := range d.devicesOf(now) {
		if device.Kind == vm.DeviceDisk {
			info.Disks = append(info.Disks, device.Source)
		}
	}
	return info
}

func (d *domain) devicesOf(def vm.Domain) []vm.Device {
	var devices []vm.Device
	for i, disk := range def.Disks {
		devices = append(devices, vm.Device{Kind: vm.DeviceDisk, ID: vm.DiskTarget(i), Source: disk.Path})
	}
	if def.CDROM != "" {
		devices = append(devices, vm.Device{Kind: vm.DeviceDisk, ID: vm.CDROMTarget, Source: def.CDROM})
	}
	devices = append(devices, vm.Device{Kind: vm.DeviceInterface, ID: def.MAC, Source: cmp.Or(def.Bridge, def.Network)})
	for _, nic := range def.ExtraNICs {
		devices = append(devices, vm.Device{Kind: vm.DeviceInterface, ID: nic.MAC, Source: cmp.Or(nic.Bridge, nic.Network), Own: true})
	}
	for _, address := range def.HostDevices {
		devices = append(devices, vm.Device{Kind: vm.DeviceHost, ID: address, Own: true})
	}
	if def.TPM {
		devices = append(devices, vm.Device{Kind: vm.DeviceTPM, Own: !d.usersTPM})
	}
	devices = append(devices, d.added...)
	slices.SortStableFunc(devices, func(a, b vm.Device) int { return cmp.Compare(a.Kind, b.Kind) })
	return devices
}

func (d *domain) devices() []vm.Device {
	devices := d.devicesOf(d.defined)
	if d.running == nil {
		return devices
	}
	for _, device := range d.devicesOf(*d.running) {
		if !slices.Contains(devices, device) {
			device.Temporary = true
			devices = append(devices, device)
		}
	}
	return devices
}

// setDisk changes a disk of the definition and, if it runs, of the running domain.
func (d *domain) setDisk(index int, disk vm.Disk) {
	for _, def := range []*vm.Domain{&d.defined, d.running} {
		if def != nil {
			def.Disks = slices.Clone(def.Disks)
			def.Disks[index] = disk
		}
	}
}

func (d *domain) setBacking(index int, backing []string) {
	d.setDisk(index, vm.Disk{Path: d.running.Disks[index].Path, Backing: backing})
}

func (h *host) ownDomain(name string, owner vm.Owner) (*domain, error) {
	d := h.domains[name]
	if d != nil && d.defined.Owner != owner {
		return nil, vm.ErrForeign
	}
	return d, nil
}

func (h *host) start(d *domain, as vm.Domain) error {
	for _, nic := range append([]vm.NIC{{Network: as.Network, Bridge: as.Bridge}}, as.ExtraNICs...) {
		if network := h.networks[nic.Network]; nic.Bridge == "" && (network == nil || !network.Active) {
			return failure("network %q is not active", nic.Network)
		}
	}
	for _, file := range []string{as.IgnitionPath, as.CDROM} {
		if file != "" && h.volumeAt(file) == nil {
			return failure("cannot load %s", file)
		}
	}
	for _, disk := range as.Disks {
		files := append([]string{disk.Path}, disk.Backing...)
		if _, err := h.flatten(files); err != nil {
			return err
		}
		if err := h.requireUnlocked(files); err != nil {
			return err
		}
	}
	h.createFirmwareFiles(d, as)
	d.running = &as
	d.memory = guestMemory{}
	d.unplugged = false
	d.paused = false
	d.linkDown = false
	d.shutDown = false
	return nil
}

type domainDriver struct{ h *host }

// change runs a call on the owner's domain. It does nothing if the domain does not exist.
func (r domainDriver) change(ctx context.Context, call, name string, owner vm.Owner, change func(*domain)) error {
	return r.h.do(ctx, call, func() error {
		d, err := r.h.ownDomain(name, owner)
		if d != nil {
			change(d)
		}
		return err
	})
}

func (r domainDriver) Domains(ctx context.Context) ([]vm.DomainInfo, error) {
	return query(ctx, r.h, "Domains", func() (infos []vm.DomainInfo, _ error) {
		for _, name := range slices.Sorted(maps.Keys(r.h.domains)) {
			infos = append(infos, r.h.domains[name].info())
		}
		return infos, nil
	})
}

func (r domainDriver) FindDomain(ctx context.Context, name string, owner vm.Owner) (*vm.DomainInfo, error) {
	return query(ctx, r.h, "FindDomain", func() (*vm.DomainInfo, error) {
		d, err := r.h.ownDomain(name, owner)
		if d == nil {
			return nil, err
		}
		return new(d.info()), nil
	})
}

func (r domainDriver) InspectDomain(ctx context.Context, name string, owner vm.Owner) (details vm.DomainDetails, err error) {
	err = r.change(ctx, "InspectDomain", name, owner, func(d *domain) {
		details = vm.DomainDetails{Install: d.defined.Install, Devices: d.devices(), Saved: d.saved != nil, Snapshots: slices.Clone(d.snapshots)}
	})
	return details, err
}

func (domainDriver) DomainXML(context.Context, string, vm.Owner) (string, error) {
	return "", errors.ErrUnsupported
}

func (domainDriver) Console(context.Context, string, vm.Owner, bool, io.Reader, io.Writer) error {
	return errors.ErrUnsupported
}

func (r domainDriver) UpdateDomain(ctx context.Context, want vm.Domain, oldDisks []string) error {
	return r.h.do(ctx, "UpdateDomain", func() error {
		if _, err := want.XML(); err != nil {
			return err
		}
		d, err := r.h.ownDomain(want.Name, want.Owner)
		if err != nil {
			return err
		}
		if d == nil {
			r.h.domains[want.Name] = &domain{uuid: cmp.Or(want.UUID, r.h.newUUID()), defined: want}
			return nil
		}
		var kept []vm.Device
		for _, device := range d.devicesOf(d.defined) {
			isWanted := slices.ContainsFunc(d.devicesOf(want)[:len(want.Disks)], func(w vm.Device) bool { return w == device })
			switch {
			case device.Kind == vm.DeviceDisk && ((isWanted && !slices.Contains(d.added, device)) || slices.Contains(oldDisks, device.Source)):
			case device.Kind == vm.DeviceDisk && device.ID <= vm.DiskTarget(len(want.Disks)-1):
				return failure("device %s is already used by a disk that upikit did not attach", device.ID)
			case device.Kind == vm.DeviceDisk || slices.Contains(d.added, device):
				kept = append(kept, device)
			}
		}
		if want.NVRAM == "" && !slices.Contains(oldDisks, d.defined.NVRAM) {
			want.NVRAM = d.defined.NVRAM
		}
		d.usersTPM = d.usersTPM && !want.TPM
		want.TPM = want.TPM || d.usersTPM
		d.defined = want
		d.added = kept
		return nil
	})
}

func (r domainDriver) ResetDomain(ctx context.Context, name string, owner vm.Owner) error {
	return r.change(ctx, "ResetDomain", name, owner, func(d *domain) {
		d.running = nil
		d.saved = nil
		d.snapshots = nil
	})
}

func (r domainDriver) DeleteDomain(ctx context.Context, name string, owner vm.Owner) error {
	return r.change(ctx, "DeleteDomain", name, owner, func(d *domain) {
		if d.defined.TPM {
			delete(r.h.tpms, d.uuid)
		}
		delete(r.h.domains, name)
	})
}

func (r domainDriver) StartDomain(ctx context.Context, name string, owner vm.Owner) error {
	return r.h.do(ctx, "StartDomain", func() error {
		d, err := r.h.ownDomain(name, owner)
		switch {
		case d == nil:
			return cmp.Or(err, failure("domain not found in libvirt"))
		case d.running != nil:
			r.h.unpause(d)
			return nil
		}
		as := cmp.Or(d.saved, &d.defined)
		d.saved = nil
		return r.h.start(d, *as)
	})
}

func (r domainDriver) PauseDomain(ctx context.Context, name string, owner vm.Owner) error {
	return r.h.do(ctx, "PauseDomain", func() error {
		d, err := r.h.ownDomain(name, owner)
		if d == nil || d.running == nil {
			return cmp.Or(err, failure("domain is not running"))
		}
		d.paused = true
		return nil
	})
}

func (r domainDriver) ResumeDomain(ctx context.Context, name string, owner vm.Owner) error {
	return r.change(ctx, "ResumeDomain", name, owner, func(d *domain) { d.paused = d.paused && d.memory.expected != nil })
}

func (r domainDriver) SetLink(ctx context.Context, name string, owner vm.Owner, mac string, up bool) error {
	return r.change(ctx, "SetLink", name, owner, func(d *domain) {
		if d.running != nil && d.running.MAC == mac {
			d.linkDown = !up
		}
	})
}

func (r domainDriver) RunOnce(ctx context.Context, as vm.Domain) error {
	return r.h.do(ctx, "RunOnce", func() error {
		d, err := r.h.ownDomain(as.Name, as.Owner)
		if d == nil || d.running != nil {
			return cmp.Or(err, failure("the domain must be defined and off"))
		}
		return r.h.start(d, as)
	})
}

// Shutdown simulates a guest that shuts down immediately.
func (r domainDriver) Shutdown(ctx context.Context, name string, owner vm.Owner) error {
	return r.change(ctx, "Shutdown", name, owner, func(d *domain) {
		r.h.unpause(d)
		d.shutDown = d.shutDown || d.running != nil
		d.running = nil
	})
}

func (r domainDriver) PowerOff(ctx context.Context, name string, owner vm.Owner) error {
	return r.change(ctx, "PowerOff", name, owner, func(d *domain) { d.running = nil })
}
