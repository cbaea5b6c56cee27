package labconfig

import (
	"net"
	"regexp"
	"strings"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/report"
)

func bootMethod(v yamldoc.Value) string {
	method, _ := v.OneOf(report.BootImage, report.BootLive, report.BootManual)
	return method
}

// kernelArgs admits only what an iPXE script and a shell both take as plain words.
func kernelArgs(v yamldoc.Value) []string {
	var args []string
	plain := regexp.MustCompile(`^[\w.,:=/+@-]+$`)
	for _, item := range v.Items() {
		text, _ := item.Text()
		for word := range strings.FieldsSeq(text) {
			if !plain.MatchString(word) {
				item.Errorf("Use letters, digits and _ . , : = / + @ - only.", "%s cannot be a kernel argument", yamldoc.Quote(word))
				break
			}
			args = append(args, word)
		}
	}
	// x86 kernels read 2048 bytes, and upikit's own arguments need room.
	if len(strings.Join(args, " ")) > 1024 {
		v.Errorf("Use fewer.", "the kernel arguments are longer than 1024 characters")
	}
	return args
}

func (n *Node) readBoot(fields yamldoc.Fields) {
	n.Boot = bootMethod(fields.Get("boot"))
	n.External, _ = fields.Get("external").Bool()
	if text, ok := fields.Get("mac").Text(); ok {
		if mac, err := net.ParseMAC(text); err == nil && len(mac) == 6 && mac[0]&1 == 0 {
			n.MAC = mac.String()
		} else {
			fields.Get("mac").Errorf("Write one such as 52:54:00:12:34:56.", "%s is not the MAC address of an interface", yamldoc.Quote(text))
		}
	}
	n.Device = matching(fields.Get("device"), `^/dev/[\w.:/+-]{1,200}$`, "the path of a disk", "/dev/sda or /dev/nvme0n1")
	n.Interface = matching(fields.Get("interface"), `^\w[\w.-]{0,14}$`, "the name of a network interface", "enp1s0")

	if !n.External {
		for _, key := range []string{"device", "interface"} {
			if v := fields.Get(key); v.Present() {
				v.Errorf("Remove the key, or add `external: true`.", "only an external machine takes this key")
			}
		}
		return
	}
	if n.Boot == report.BootImage {
		fields.Get("boot").Errorf("Write live or manual, or remove the key.", "an external machine cannot boot from upikit's image")
	}
	for _, key := range []string{"cpus", "memory", "disk", "extraDisks", "host"} {
		if v := fields.Get(key); v.Present() {
			v.Errorf("Remove the key, and size the machine where you make it.", "upikit does not make an external machine, so it cannot size or place it")
		}
	}
}

func matching(v yamldoc.Value, pattern, what, example string) string {
	text, ok := v.Text()
	if ok && !regexp.MustCompile(pattern).MatchString(text) {
		v.Errorf("Write one such as "+example+".", "%s is not %s", yamldoc.Quote(text), what)
		return ""
	}
	return text
}
