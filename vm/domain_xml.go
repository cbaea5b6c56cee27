package vm

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"libvirt.org/go/libvirtxml"
)

// maxDisks is what vda to vdz can name.
const maxDisks = 26

// Domain is a node's virtual machine, an x86_64 one.
type Domain struct {
	// Name is libvirt's name for it, and Node the cluster's.
	Name, Node string
	Owner      Owner
	// Install says which of the cluster's installs the disks belong to. It is 0 if that is not known.
	Install         int
	CPUs, MemoryMiB int
	// Emulate runs it without KVM, many times slower.
	Emulate      bool
	Network, MAC string
	// Bridge, if set, is a bridge of the hypervisor's to join instead of Network.
	Bridge string
	// Disks become vda, vdb and so on. The first one boots.
	Disks []Disk
	// IgnitionPath is a file on the hypervisor that the guest reads through fw_cfg,
	// or "" for none. It must exist at every start.
	IgnitionPath string
	// Kernel, if set, is booted instead of the disk, once: a reboot powers the domain off.
	Kernel *Kernel
}

// Kernel is a direct kernel boot. The paths are files on the hypervisor.
type Kernel struct{ Path, Initrd, Args string }

// Disk is a qcow2 file.
type Disk struct {
	Path string
	// Backing lists the qcow2 files beneath an overlay, the nearest first.
	Backing []string
}

// DiskTarget is the device name of a [Domain]'s disk: vda for the first.
func DiskTarget(index int) string { return "vd" + string(rune('a'+index)) }

// XML is the domain's definition, as `virsh define` takes it.
func (d Domain) XML() (string, error) {
	def, err := d.definition()
	if err != nil {
		return "", err
	}
	return def.Marshal()
}

func (d Domain) definition() (*libvirtxml.Domain, error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	metadata, err := d.Owner.metadata(d.Node, d.Install)
	if err != nil {
		return nil, err
	}
	mac, err := parseMAC(d.MAC)
	if err != nil {
		return nil, err
	}
	def := &libvirtxml.Domain{
		Type:     "kvm",
		Name:     d.Name,
		Metadata: &libvirtxml.DomainMetadata{XML: metadata},
		Memory:   &libvirtxml.DomainMemory{Value: uint(d.MemoryMiB), Unit: "MiB"},
		VCPU:     &libvirtxml.DomainVCPU{Value: uint(d.CPUs)},
		// RHEL deprecates the other machine type, pc. With no loader the firmware
		// is BIOS: Secure Boot fails after OKD's change from FCOS to SCOS.
		OS: &libvirtxml.DomainOS{
			Type:        &libvirtxml.DomainOSType{Arch: "x86_64", Machine: "q35", Type: "hvm"},
			BootDevices: []libvirtxml.DomainBootDevice{{Dev: "hd"}},
		},
		Features: &libvirtxml.DomainFeatureList{ACPI: &libvirtxml.DomainFeature{}, APIC: &libvirtxml.DomainFeatureAPIC{}},
		CPU:      &libvirtxml.DomainCPU{Mode: "host-passthrough"},
		Clock: &libvirtxml.DomainClock{Offset: "utc", Timer: []libvirtxml.DomainTimer{
			{Name: "rtc", TickPolicy: "catchup"},
			{Name: "pit", TickPolicy: "delay"},
		}},
		Devices: d.devices(mac),
	}
	if d.Emulate {
		def.Type, def.CPU = "qemu", emulatedCPU()
	}
	// One socket: libvirt's default is a socket for each CPU.
	def.CPU.Topology = &libvirtxml.DomainCPUTopology{Sockets: 1, Cores: d.CPUs, Threads: 1}
	if d.Kernel != nil {
		def.OS.Kernel, def.OS.Initrd, def.OS.Cmdline = d.Kernel.Path, d.Kernel.Initrd, d.Kernel.Args
		// Otherwise an installer's closing reboot would start it again.
		def.OnReboot = "destroy"
	}
	if d.IgnitionPath != "" {
		// libvirt labels a sysinfo file for SELinux and AppArmor, and mangles an inline value.
		def.SysInfo = []libvirtxml.DomainSysInfo{{FWCfg: &libvirtxml.DomainSysInfoFWCfg{
			Entry: []libvirtxml.DomainSysInfoEntry{{Name: "opt/com.coreos/config", File: d.IgnitionPath}},
		}}}
	}
	return def, nil
}

// emulatedCPU has all that QEMU can emulate, which from QEMU 7.2 covers the
// x86-64-v3 that CentOS Stream 10 needs, less what only costs time: a fifth level
// of page tables, and the hints that make a guest copy memory a byte at a time.
func emulatedCPU() *libvirtxml.DomainCPU {
	cpu := &libvirtxml.DomainCPU{Mode: "maximum"}
	for _, name := range []string{"la57", "erms", "fsrm"} {
		cpu.Features = append(cpu.Features, libvirtxml.DomainCPUFeature{Policy: "disable", Name: name})
	}
	return cpu
}

func (d Domain) devices(mac string) *libvirtxml.DomainDeviceList {
	devices := &libvirtxml.DomainDeviceList{
		Controllers: []libvirtxml.DomainController{{Type: "usb", Model: "none"}},
		Interfaces: []libvirtxml.DomainInterface{{
			MAC:    &libvirtxml.DomainInterfaceMAC{Address: mac},
			Source: &libvirtxml.DomainInterfaceSource{Network: &libvirtxml.DomainInterfaceSourceNetwork{Network: d.Network}},
			Model:  &libvirtxml.DomainInterfaceModel{Type: "virtio"},
		}},
		// libvirt makes the first serial port the console. Without append, each start empties the log.
		Serials: []libvirtxml.DomainSerial{{
			Source: &libvirtxml.DomainChardevSource{Pty: &libvirtxml.DomainChardevSourcePty{}},
			Log:    &libvirtxml.DomainChardevLog{File: SerialLog(d.Name), Append: "on"},
		}},
		MemBalloon: &libvirtxml.DomainMemBalloon{Model: "virtio", FreePageReporting: "on"},
		RNGs: []libvirtxml.DomainRNG{{
			Model:   "virtio",
			Backend: &libvirtxml.DomainRNGBackend{Random: &libvirtxml.DomainRNGBackendRandom{Device: "/dev/urandom"}},
		}},
	}
	if d.Bridge != "" {
		devices.Interfaces[0].Source = &libvirtxml.DomainInterfaceSource{Bridge: &libvirtxml.DomainInterfaceSourceBridge{Bridge: d.Bridge}}
	}
	for i, disk := range d.Disks {
		devices.Disks = append(devices.Disks, disk.definition(DiskTarget(i)))
	}
	return devices
}

// definition names files and spells out the whole chain, because AppArmor's
// helper follows neither a pool's volume nor an image's own backing file.
func (d Disk) definition(device string) libvirtxml.DomainDisk {
	file := func(path string) *libvirtxml.DomainDiskSource {
		return &libvirtxml.DomainDiskSource{File: &libvirtxml.DomainDiskSourceFile{File: path}}
	}
	chain := &libvirtxml.DomainDiskBackingStore{} // An empty element ends the chain.
	for _, backing := range slices.Backward(d.Backing) {
		chain = &libvirtxml.DomainDiskBackingStore{Format: &libvirtxml.DomainDiskFormat{Type: "qcow2"}, Source: file(backing), BackingStore: chain}
	}
	return libvirtxml.DomainDisk{
		Device:       "disk",
		Driver:       &libvirtxml.DomainDiskDriver{Name: "qemu", Type: "qcow2", Discard: "unmap"},
		Source:       file(d.Path),
		BackingStore: chain,
		Target:       &libvirtxml.DomainDiskTarget{Dev: device, Bus: "virtio"},
	}
}

func (d Domain) check() error {
	switch {
	case d.CPUs < 1 || d.MemoryMiB < 1:
		return invalidValue("domain %q needs CPUs and memory, and has %d and %d MiB", d.Name, d.CPUs, d.MemoryMiB)
	case len(d.Disks) < 1 || len(d.Disks) > maxDisks:
		return invalidValue("domain %q needs 1 to %d disks, and has %d", d.Name, maxDisks, len(d.Disks))
	case d.Kernel != nil && (!path.IsAbs(d.Kernel.Path) || !path.IsAbs(d.Kernel.Initrd)):
		return invalidValue("the kernel %q and the initrd %q need absolute paths", d.Kernel.Path, d.Kernel.Initrd)
	case d.IgnitionPath != "" && (!path.IsAbs(d.IgnitionPath) || strings.Contains(d.IgnitionPath, ",")):
		// libvirt hands this path to QEMU unescaped.
		return invalidValue("the Ignition file %q needs an absolute path with no comma: use a pool whose directory has none", d.IgnitionPath)
	}
	for _, disk := range d.Disks {
		if !path.IsAbs(disk.Path) || slices.ContainsFunc(disk.Backing, func(file string) bool { return !path.IsAbs(file) }) {
			return invalidValue("the disk %q with backing %q needs absolute paths", disk.Path, disk.Backing)
		}
	}
	if err := checkName("network", cmp.Or(d.Bridge, d.Network)); err != nil {
		return err
	}
	return checkName("domain", d.Name)
}
