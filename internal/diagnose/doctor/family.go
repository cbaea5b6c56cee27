package doctor

import (
	"os"
	"strings"
)

// family is a group of Linux distributions, with the commands that are specific to it.
type family struct {
	name                                         string
	installLibvirt, startLibvirt, upgradeLibvirt string
	installQEMU, syncClock                       string
}

const (
	startMonolithic = "`sudo systemctl enable --now libvirtd.socket`"
	startModular    = "`sudo systemctl enable --now virtqemud.socket virtnetworkd.socket virtstoraged.socket`"
	setNTP          = "`sudo timedatectl set-ntp true`"
)

func hostFamily() family {
	data, err := os.ReadFile("/etc/os-release")
	if err != nil {
		data, _ = os.ReadFile("/usr/lib/os-release")
	}
	return familyOf(string(data))
}

// familyOf finds the family from the ID in an os-release file, and then from its ID_LIKE.
func familyOf(osRelease string) family {
	values := map[string]string{}
	for line := range strings.Lines(osRelease) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[key] = strings.Trim(value, `"'`)
	}
	for id := range strings.FieldsSeq(values["ID"] + " " + values["ID_LIKE"]) {
		switch id {
		case "debian", "ubuntu":
			return family{
				name:           "debian",
				installLibvirt: "`sudo apt install libvirt-daemon-system qemu-system-x86 qemu-utils dnsmasq-base`",
				startLibvirt:   startMonolithic,
				upgradeLibvirt: "`sudo apt install --only-upgrade libvirt-daemon-system` on Debian 11, Ubuntu 22.04 or later",
				installQEMU:    "`sudo apt install qemu-system-x86`",
				syncClock:      setNTP + ", or with `sudo apt install chrony` if no NTP service is installed",
			}
		case "fedora", "rhel", "centos":
			return family{
				name:           "fedora",
				installLibvirt: "`sudo dnf install libvirt-daemon-kvm`",
				startLibvirt:   startModular,
				upgradeLibvirt: "`sudo dnf upgrade 'libvirt*'`",
				installQEMU:    "`sudo dnf install qemu-kvm`",
				syncClock:      "`sudo dnf install chrony && sudo systemctl enable --now chronyd`",
			}
		case "arch":
			return family{
				name:           "arch",
				installLibvirt: "`sudo pacman -S --needed libvirt qemu-base dnsmasq`",
				startLibvirt:   startMonolithic,
				upgradeLibvirt: "`sudo pacman -Syu`",
				installQEMU:    "`sudo pacman -S --needed qemu-base`",
				syncClock:      setNTP,
			}
		case "suse", "opensuse", "sles":
			return family{
				name:           "suse",
				installLibvirt: "`sudo zypper install libvirt-daemon-qemu qemu-x86 qemu-tools`",
				startLibvirt:   startModular,
				upgradeLibvirt: "`sudo zypper update 'libvirt*'`",
				installQEMU:    "`sudo zypper install qemu-x86`",
				syncClock:      "`sudo zypper install chrony && sudo systemctl enable --now chronyd`",
			}
		}
	}
	return family{
		name:           "generic",
		installLibvirt: "your distribution's packages for libvirt, QEMU and dnsmasq",
		startLibvirt:   startMonolithic + " or, for modular daemons, " + startModular,
		upgradeLibvirt: "your distribution's package manager",
		installQEMU:    "your distribution's QEMU package for x86_64",
		syncClock:      setNTP + ", or any NTP client",
	}
}
