package steps

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/netip"
	"path"
	"strings"

	"github.com/upikit/upikit/ignition"
	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

const (
	serialConsole = "ttyS0,115200n8"
	// profileName is that of a node's NetworkManager profile.
	profileName = "cluster"
)

// configHash pins the bytes of a node's config, as coreos-installer takes it.
func configHash(config []byte) string { return fmt.Sprintf("sha256-%x", sha256.Sum256(config)) }

// These volumes exist only while the node is installed.
func (m machine) kernelName() string     { return volumeStem(m.record, m.Name) + "kernel" }
func (m machine) initramfsName() string  { return volumeStem(m.record, m.Name) + "initramfs.img" }
func (m machine) liveConfigName() string { return volumeStem(m.record, m.Name) + "live.ign" }

func (m machine) liveVolumeNames() []string {
	return []string{m.kernelName(), m.initramfsName(), m.liveConfigName()}
}

// url is where the node finds a file of port 81.
func (m machine) url(name string) string {
	return fmt.Sprintf("http://%s/%s", netip.AddrPortFrom(m.record.Plan.Services, layout.PortFiles), name)
}

func (m machine) prefix() netip.Prefix {
	return netip.PrefixFrom(m.Address, m.record.Plan.Subnet.Bits())
}

func (m machine) netmask() string { return net.IP(net.CIDRMask(m.prefix().Bits(), 32)).String() }

// liveConfig is the Ignition config of the node's live system. hash is the configHash of the node's own.
func (m machine) liveConfig(hash string) ([]byte, error) {
	if m.Boot == report.BootManual {
		return ignition.Autologin()
	}
	install := ignition.LiveInstall{Device: m.Device, ConfigURL: m.url(control.NodeFile(m.Name)), ConfigHash: hash, Keyfile: m.keyfile()}
	if !m.External {
		install.Consoles = []string{serialConsole}
	}
	return install.Render()
}

// liveArgs are the kernel arguments of the node's live system.
func (m machine) liveArgs() string {
	plan := m.record.Plan
	ip := fmt.Sprintf("ip=%s::%s:%s:%s:%s:none", m.Address, plan.Gateway, m.netmask(), m.Hostname, m.Interface)
	if plan.MTU != 0 {
		ip += fmt.Sprint(":", plan.MTU)
	}
	args := []string{"coreos.live.rootfs_url=" + m.url(control.RootfsFile), ip, "nameserver=" + plan.Services.String(), "ignition.firstboot"}
	if m.External {
		args = append(args, "ignition.platform.id=metal", "ignition.config.url="+m.url(control.LiveFile(m.Name)))
	} else {
		// On this platform Ignition reads fw_cfg.
		args = append(args, "ignition.platform.id=qemu", "console="+serialConsole)
	}
	if m.Boot == report.BootManual {
		// The address then serves only to fetch the root file system.
		args = append(args, "coreos.no_persist_ip")
	}
	return strings.Join(append(args, plan.LiveKernelArgs...), " ")
}

// setting is one property of the node's network profile, which nmcli and a keyfile both take.
type setting struct{ section, key, value string }

func (m machine) profile() []setting {
	plan := m.record.Plan
	var settings []setting
	if m.Interface != "" {
		settings = append(settings, setting{"connection", "interface-name", m.Interface})
	}
	if m.MAC != "" {
		settings = append(settings, setting{"ethernet", "mac-address", m.MAC})
	}
	if plan.MTU != 0 {
		settings = append(settings, setting{"ethernet", "mtu", fmt.Sprint(plan.MTU)})
	}
	// Without a search domain, systemd-resolved keeps names under .local from the DNS server.
	return append(settings,
		setting{"ipv4", "method", "manual"}, setting{"ipv4", "addresses", m.prefix().String()}, setting{"ipv4", "gateway", plan.Gateway.String()},
		setting{"ipv4", "dns", plan.Services.String()}, setting{"ipv4", "dns-search", plan.Domain})
}

func (m machine) keyfile() string {
	text, section := "[connection]\nid="+profileName+"\ntype=ethernet\n", "connection"
	for _, s := range m.profile() {
		if s.section != section {
			section = s.section
			text += "\n[" + section + "]\n"
		}
		if s.key == "addresses" {
			s.key = "address1"
		}
		text += s.key + "=" + s.value + "\n"
	}
	return text
}

// consoleCommands are the lines that install the node from a live system's shell.
func (m machine) consoleCommands(hash string) []string {
	add := "sudo nmcli connection add type ethernet con-name " + profileName
	for _, s := range m.profile() {
		add += " " + s.section + "." + s.key + " " + s.value
	}
	install := fmt.Sprintf("sudo coreos-installer install %s --copy-network --ignition-url %s --ignition-hash %s", m.Device, m.url(control.NodeFile(m.Name)), hash)
	if !m.External {
		install += " --console " + serialConsole
	}
	return []string{add, "sudo nmcli connection up " + profileName, install, "sudo reboot"}
}

// ipxeScript boots an external machine into its live system. Under UEFI, older kernels find their initramfs only by name.
func (m machine) ipxeScript() string {
	return fmt.Sprintf("#!ipxe\nkernel %s initrd=%s %s\ninitrd %s\nboot\n",
		m.url(control.KernelFile), path.Base(control.InitramfsFile), m.liveArgs(), m.url(control.InitramfsFile))
}

// ipxeCommands reach that script from iPXE's prompt, with no DHCP.
func (m machine) ipxeCommands() []string {
	return []string{
		"set net0/ip " + m.Address.String(), "set net0/netmask " + m.netmask(), "set net0/gateway " + m.record.Plan.Gateway.String(),
		"ifopen net0", "chain " + m.url(control.IPXEFile(m.Name)),
	}
}

// domainOf is the node's domain, whose volumes are in poolDir: the one that runs from its disk,
// or the one that runs its live system. Only a node that boots from the image uses basePath.
func (w *World) domainOf(m machine, poolDir, basePath string, installer bool) vm.Domain {
	domain := vm.Domain{
		Name: m.record.Names().Domain(m.Name), Node: m.Name, Owner: owner(m.record), CPUs: m.CPUs, MemoryMiB: m.MemoryMiB,
		Emulate: w.Lab.Libvirt.Emulate, Network: m.record.Names().Network(), Bridge: m.record.Plan.Bridge, MAC: m.MAC,
	}
	for i := range 1 + len(m.ExtraDisksGiB) {
		domain.Disks = append(domain.Disks, vm.Disk{Path: path.Join(poolDir, m.diskName(i)), Backing: m.backing(i, poolDir, basePath)})
	}
	switch {
	case !m.Installs():
		domain.IgnitionPath = path.Join(poolDir, m.configName())
	case installer:
		domain.IgnitionPath = path.Join(poolDir, m.liveConfigName())
		domain.Kernel = &vm.Kernel{Path: path.Join(poolDir, m.kernelName()), Initrd: path.Join(poolDir, m.initramfsName()), Args: m.liveArgs()}
	}
	return domain
}
