package vm

import (
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"github.com/digitalocean/go-libvirt"
)

// The kinds of [Device] that upikit itself gives a domain.
const (
	DeviceDisk      = "disk"
	DeviceInterface = "interface"
	DeviceHost      = "hostdev"
	DeviceTPM       = "tpm"
)

// DeviceFilesystem is the kind of [Device] for a shared directory.
const DeviceFilesystem = "filesystem"

// Device is a disk, an interface, a shared directory, a TPM or a host device of a domain.
type Device struct {
	// Kind is the name of its XML element.
	Kind string
	// ID is a disk's target, an interface's MAC address, a shared directory's tag or a host device's PCI address.
	ID string
	// Source is the file, volume, network, bridge or directory behind it.
	Source string
	// Temporary is set for a device that is attached to the running domain but is not in its definition.
	Temporary bool
	// Own is set for a device that comes from a [Hardware].
	Own bool
}

// DomainDetails contains the facts that must be checked before a domain's disks are changed.
type DomainDetails struct {
	// Install is the [Domain.Install] value that the domain was defined with.
	Install int
	// Devices lists the devices in the definition, followed by those that only the running domain has.
	Devices []Device
	// Saved is set if the domain will resume from saved memory, as after `virsh managedsave`.
	Saved bool
	// Snapshots lists the snapshots that were created through libvirt. It does not include upikit's own snapshots.
	Snapshots []string
}

// InspectDomain describes the owner's domain. The result is zero if the domain does not exist.
func (h *Hypervisor) InspectDomain(ctx context.Context, name string, owner Owner) (DomainDetails, error) {
	return call(ctx, h, fmt.Sprintf("inspect domain %q", name), func(s *session) (DomainDetails, error) {
		d, err := s.findOwnedDomain(name, owner)
		if d == nil {
			return DomainDetails{}, err
		}
		details, err := s.inspect(d)
		return details, ignoreCodes(err, libvirt.ErrNoDomain)
	})
}

func (s *session) inspect(d *foundDomain) (DomainDetails, error) {
	defined, err := s.devices(d.handle, libvirt.DomainXMLInactive)
	if err != nil {
		return DomainDetails{}, err
	}
	running, err := s.devices(d.handle, 0)
	if err != nil {
		return DomainDetails{}, err
	}
	details := DomainDetails{Install: d.metadata.Install, Devices: defined}
	for _, device := range running {
		if !slices.Contains(defined, device) {
			device.Temporary = true
			details.Devices = append(details.Devices, device)
		}
	}
	saved, err := s.DomainHasManagedSaveImage(d.handle, 0)
	if err != nil {
		return DomainDetails{}, err
	}
	details.Saved = saved == 1
	snapshots, _, err := s.DomainListAllSnapshots(d.handle, 1, 0)
	for _, snapshot := range snapshots {
		details.Snapshots = append(details.Snapshots, snapshot.Name)
	}
	slices.Sort(details.Snapshots)
	return details, err
}

// deviceXML has the attributes that identify any of the listed kinds of device.
type deviceXML struct {
	XMLName xml.Name
	Source  struct {
		File    string        `xml:"file,attr"`
		Dev     string        `xml:"dev,attr"`
		Volume  string        `xml:"volume,attr"`
		Network string        `xml:"network,attr"`
		Bridge  string        `xml:"bridge,attr"`
		Dir     string        `xml:"dir,attr"`
		Address pciAddressXML `xml:"address"`
	} `xml:"source"`
	Target struct {
		Dev string `xml:"dev,attr"`
		Dir string `xml:"dir,attr"`
	} `xml:"target"`
	MAC struct {
		Address string `xml:"address,attr"`
	} `xml:"mac"`
	Alias struct {
		Name string `xml:"name,attr"`
	} `xml:"alias"`
}

func (e deviceXML) isOwn() bool { return strings.HasPrefix(e.Alias.Name, ownAliasPrefix) }

func (s *session) deviceElements(handle libvirt.Domain, flags libvirt.DomainXMLFlags) ([]deviceXML, error) {
	document, err := s.DomainGetXMLDesc(handle, flags)
	if err != nil {
		return nil, err
	}
	var def struct {
		Devices struct {
			All []deviceXML `xml:",any"`
		} `xml:"devices"`
	}
	err = xml.Unmarshal([]byte(document), &def)
	return def.Devices.All, err
}

func (s *session) devices(handle libvirt.Domain, flags libvirt.DomainXMLFlags) ([]Device, error) {
	elements, err := s.deviceElements(handle, flags)
	var devices []Device
	for _, e := range elements {
		if slices.Contains([]string{DeviceDisk, DeviceInterface, DeviceFilesystem, DeviceHost, DeviceTPM}, e.XMLName.Local) {
			devices = append(devices, Device{
				Kind:   e.XMLName.Local,
				ID:     cmp.Or(e.MAC.Address, e.Target.Dev, e.Target.Dir, e.Source.Address.String()),
				Own:    e.isOwn(),
				Source: cmp.Or(e.Source.File, e.Source.Dev, e.Source.Volume, e.Source.Network, e.Source.Bridge, e.Source.Dir),
			})
		}
	}
	return devices, err
}
