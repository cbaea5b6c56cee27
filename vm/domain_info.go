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

// ReasonShutDown is the [DomainInfo.Reason] of a domain whose guest turned it off.
const ReasonShutDown = "shut down"

// ReasonLoaded is the [DomainInfo.Reason] of a paused domain that has not run since its memory was loaded.
const ReasonLoaded = "memory loaded"

// DomainInfo describes an existing libvirt domain.
type DomainInfo struct {
	Name, Node string
	UUID       string
	// Owner is zero for a domain that upikit did not create.
	Owner Owner
	// State is running, paused, stopping, off, crashed, suspended or unknown.
	State string
	// Reason says why a domain is paused or off, such as "I/O error". It is empty if libvirt does not know.
	Reason          string
	CPUs, MemoryMiB int
	// Disks are the paths of its disk files, without their backing files.
	Disks []string
	// MAC is the MAC address of its first interface.
	MAC string
	// DownLinks lists the MAC addresses of the interfaces whose link is set down, as with `virsh domif-setlink`.
	DownLinks []string
	// DirectKernel is set if the domain boots a kernel file on the hypervisor instead of its disk.
	DirectKernel bool
	// NVRAM is the path of the file with its UEFI variables, or "" if it has none.
	NVRAM string
	// TPM is set if it has an emulated TPM 2.0.
	TPM bool
	// HostDevices lists the addresses of the host's PCI devices that it takes. OwnHostDevices lists those of them that
	// come from a [Hardware].
	HostDevices, OwnHostDevices []string
}

// Domains lists every domain, running or not, sorted by name.
func (h *Hypervisor) Domains(ctx context.Context) ([]DomainInfo, error) {
	return call(ctx, h, "list domains", func(s *session) ([]DomainInfo, error) {
		handles, _, err := s.ConnectListAllDomains(1, 0)
		if err != nil {
			return nil, err
		}
		var infos []DomainInfo
		for _, handle := range handles {
			d, err := s.readDomain(handle)
			if hasCode(err, libvirt.ErrNoDomain) {
				continue
			} else if err != nil {
				return nil, err
			}
			infos = append(infos, d.info())
		}
		slices.SortFunc(infos, func(a, b DomainInfo) int { return cmp.Compare(a.Name, b.Name) })
		return infos, nil
	})
}

// FindDomain describes the owner's domain. It returns nil if the domain does not exist.
func (h *Hypervisor) FindDomain(ctx context.Context, name string, owner Owner) (*DomainInfo, error) {
	return call(ctx, h, fmt.Sprintf("look up domain %q", name), func(s *session) (*DomainInfo, error) {
		d, err := s.findOwnedDomain(name, owner)
		if d == nil {
			return nil, err
		}
		return new(d.info()), nil
	})
}

type foundDomain struct {
	handle   libvirt.Domain
	metadata ownerMetadata
	state    libvirt.DomainState
	reason   int32
	// def contains only the fields that upikit reads, so that an unusual device in someone else's domain cannot break a
	// listing.
	def struct {
		Type       string `xml:"type,attr"`
		UUID       string `xml:"uuid"`
		CPUs       int    `xml:"vcpu"`
		MemoryKiB  int    `xml:"memory"`
		Kernel     string `xml:"os>kernel"`
		Interfaces []struct {
			MAC struct {
				Address string `xml:"address,attr"`
			} `xml:"mac"`
			Link struct {
				State string `xml:"state,attr"`
			} `xml:"link"`
		} `xml:"devices>interface"`
		Disks []struct {
			File string `xml:"file,attr"`
		} `xml:"devices>disk>source"`
		NVRAM struct {
			Path   string `xml:",chardata"`
			Source struct {
				File string `xml:"file,attr"`
			} `xml:"source"`
		} `xml:"os>nvram"`
		TPMBackends []struct {
			Version string `xml:"version,attr"`
		} `xml:"devices>tpm>backend"`
		HostDevices []deviceXML `xml:"devices>hostdev"`
	}
}

func (s *session) readDomain(handle libvirt.Domain) (*foundDomain, error) {
	document, err := s.DomainGetXMLDesc(handle, 0)
	if err != nil {
		return nil, err
	}
	state, reason, err := s.DomainGetState(handle, 0)
	if err != nil {
		return nil, err
	}
	d := &foundDomain{handle: handle, state: libvirt.DomainState(state), reason: reason}
	d.metadata, err = readOwnerMetadata(document)
	if err != nil {
		return nil, err
	}
	return d, xml.Unmarshal([]byte(document), &d.def)
}

func (d *foundDomain) info() DomainInfo {
	info := DomainInfo{Name: d.handle.Name, Node: d.metadata.Node, Owner: d.metadata.owner(), CPUs: d.def.CPUs, MemoryMiB: d.def.MemoryKiB / 1024}
	info.UUID = d.def.UUID
	info.State, info.Reason = describeState(d.state, d.reason)
	info.DirectKernel = d.def.Kernel != ""
	for _, nic := range d.def.Interfaces {
		info.MAC = cmp.Or(info.MAC, nic.MAC.Address)
		if nic.Link.State == linkDown {
			info.DownLinks = append(info.DownLinks, nic.MAC.Address)
		}
	}
	for _, disk := range d.def.Disks {
		if disk.File != "" {
			info.Disks = append(info.Disks, disk.File)
		}
	}
	info.NVRAM = cmp.Or(d.def.NVRAM.Source.File, strings.TrimSpace(d.def.NVRAM.Path))
	for _, backend := range d.def.TPMBackends {
		// Only an emulated TPM has a version.
		info.TPM = info.TPM || backend.Version == tpmVersion
	}
	for _, device := range d.def.HostDevices {
		address := device.Source.Address.String()
		if address == "" {
			continue
		}
		info.HostDevices = append(info.HostDevices, address)
		if device.isOwn() {
			info.OwnHostDevices = append(info.OwnHostDevices, address)
		}
	}
	return info
}

func describeState(state libvirt.DomainState, reason int32) (name, why string) {
	switch state {
	case libvirt.DomainRunning, libvirt.DomainBlocked:
		return "running", ""
	case libvirt.DomainPaused:
		return "paused", map[libvirt.DomainPausedReason]string{
			libvirt.DomainPausedUser:         "by a user",
			libvirt.DomainPausedMigration:    ReasonLoaded,
			libvirt.DomainPausedSave:         "being saved",
			libvirt.DomainPausedIoerror:      "I/O error",
			libvirt.DomainPausedWatchdog:     "watchdog",
			libvirt.DomainPausedShuttingDown: "shutting down",
			libvirt.DomainPausedSnapshot:     "snapshot",
			libvirt.DomainPausedCrashed:      "crashed",
			libvirt.DomainPausedStartingUp:   "starting",
		}[libvirt.DomainPausedReason(reason)]
	case libvirt.DomainShutdown:
		return "stopping", ""
	case libvirt.DomainShutoff:
		return "off", map[libvirt.DomainShutoffReason]string{
			libvirt.DomainShutoffShutdown:  ReasonShutDown,
			libvirt.DomainShutoffDestroyed: "powered off",
			libvirt.DomainShutoffCrashed:   "crashed",
			libvirt.DomainShutoffSaved:     "saved",
			libvirt.DomainShutoffFailed:    "failed to start",
		}[libvirt.DomainShutoffReason(reason)]
	case libvirt.DomainCrashed:
		return "crashed", ""
	case libvirt.DomainPmsuspended:
		return "suspended", ""
	default:
		return "unknown", ""
	}
}
