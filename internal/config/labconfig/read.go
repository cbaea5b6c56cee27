package labconfig

import (
	"cmp"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/config/yamldoc"
)

const apiVersion = "upikit/v1"

func (l *Lab) read(root yamldoc.Value) {
	top := fieldsOf(root,
		"apiVersion", "release", "releaseURL", "installer", "image", "boot", "liveKernelArgs", "services",
		"libvirt", "hosts", "network", "host", "bootstrap", "controlPlane", "workers", "nodes", "manifests", "csr",
		"autostart", "cache", "cacheLimit", "storage", "registry", "users", "apply", "hooks", "expose", "acceptWarnings",
		"profile", "ntp", "pools", "networks", "dns", "tls", "operators", "signatures")
	if version, ok := top.Get("apiVersion").Text(); ok && !strings.EqualFold(version, apiVersion) {
		top.Get("apiVersion").Errorf("Set apiVersion to "+apiVersion+", or use the version of upikit that this file was written for.",
			"%s is not a supported apiVersion for this version of upikit", yamldoc.Quote(version))
	}
	l.Boot = bootMethod(top.Get("boot"))
	l.LiveKernelArgs = kernelArgs(top.Get("liveKernelArgs"))
	profile, _ := top.Get("profile").OneOf("full", "lean")
	l.Lean = profile == "lean"
	l.NTP = readTimeServers(top.Get("ntp"))
	services, _ := top.Get("services").OneOf("upikit", "external")
	l.ExternalServices = services == "external"
	if csr, ok := top.Get("csr").OneOf("auto", "manual"); ok {
		l.CSR = csr
	}
	l.readSources(top)
	l.Signatures = readSignatures(top.Get("signatures"))
	l.readLibvirt(top.Get("libvirt"))
	l.readHosts(top.Get("hosts"))
	l.readNetwork(top.Get("network"))
	l.readNetworks(top.Get("networks"))
	l.DNS = readDNS(top.Get("dns"))
	if dns, ok := fieldsOf(top.Get("host"), "dns").Get("dns").Bool(); ok {
		l.Host.NoDNS = !dns
	}
	l.readMachines(top)
	l.Manifests = readPaths(top.Get("manifests"))
	l.Autostart, _ = top.Get("autostart").Bool()
	l.readCache(top)
	l.readExpose(top.Get("expose"))
	l.readAddons(top)
	l.AcceptWarnings = acceptedWarnings(top.Get("acceptWarnings"))
}

func (l *Lab) readCache(top yamldoc.Fields) {
	l.Cache, _ = top.Get("cache").Bool()
	l.CacheLimitGiB = diskGiB(top.Get("cacheLimit"))
	if l.Cache && l.ExternalServices {
		top.Get("cache").Errorf("Remove one of the two keys. To use your own registry, set imageDigestSources in install-config.yaml.",
			"`cache` cannot be used with `services: external`, because the image cache is one of upikit's own services")
	}
}

func fieldsOf(v yamldoc.Value, known ...string) yamldoc.Fields {
	fields := v.Fields(known...)
	for _, entry := range fields.Unknown {
		entry.Value.Errorf(fields.UnknownKeyRemedy(entry.Key), "unknown key")
	}
	return fields
}

func (l *Lab) readSources(top yamldoc.Fields) {
	if written, ok := top.Get("release").Text(); ok {
		name := strings.Replace(strings.ToLower(written), "ocp: ", "ocp:", 1)
		if release.IsChannel(name) || regexp.MustCompile(`^(ocp:)?\d+\.\d+\.\d+[-.\w]*$`).MatchString(name) {
			top.Get("release").Repaired(written, name)
			l.Release = name
		} else {
			remedy := "Use stable, a version such as " + release.ExampleSeries + ", a full OKD tag such as " + release.Example + ", or an OCP version such as " + release.ExampleOCP + "."
			top.Get("release").Errorf(remedy, "%s is not a valid release name", yamldoc.Quote(written))
		}
	}
	if written, ok := top.Get("releaseURL").Text(); ok {
		l.ReleaseURL = webURL(top.Get("releaseURL"), written)
	}
	if written, ok := top.Get("installer").Text(); ok {
		l.Installer, _ = top.Get("installer").File(written)
	}
	if written, ok := top.Get("image").Text(); ok {
		if path := strings.TrimPrefix(written, "file://"); strings.Contains(path, "://") {
			l.Image = webURL(top.Get("image"), written)
		} else {
			l.Image, _ = top.Get("image").File(path)
		}
	}
}

func webURL(v yamldoc.Value, text string) string {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		v.Errorf("Use a full URL, starting with https:// or http://.", "the value is not an http or https URL")
		return ""
	}
	return text
}

func (l *Lab) readLibvirt(v yamldoc.Value) {
	fields := fieldsOf(v, "uri", "pool", "emulate")
	l.Libvirt.URI = cmp.Or(libvirtURI(fields.Get("uri")), l.Libvirt.URI)
	if pool, ok := fields.Get("pool").Text(); ok {
		if strings.ContainsAny(pool, "/\n") || strings.Trim(pool, ".") == "" {
			fields.Get("pool").Errorf(
				"Use the name of a new or existing pool. To list the pools, run `sudo virsh -c qemu:///system pool-list --all`.",
				"%s is not a valid storage pool name", yamldoc.Quote(pool))
		} else {
			l.Libvirt.Pool = pool
		}
	}
	l.Libvirt.Emulate, _ = fields.Get("emulate").Bool()
}

func (l *Lab) readNetwork(v yamldoc.Value) {
	fields := fieldsOf(v, "bridge", "subnet", "gateway", "services", "upstreamDNS", "mtu")
	l.Network.Bridge = textMatching(fields.Get("bridge"), interfacePattern, "bridge name", "br0")
	l.Network.Subnet, _ = fields.Get("subnet").MachineNetwork()
	l.Network.Gateway, _ = fields.Get("gateway").Address()
	l.Network.Services, _ = fields.Get("services").Address()
	l.Network.MTU, _ = fields.Get("mtu").Int(minMTU, maxMTU)
	for _, item := range fields.Get("upstreamDNS").Items() {
		text, _ := item.Text()
		for word := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
			server, _ := netip.ParseAddrPort(word)
			if address, err := netip.ParseAddr(word); err == nil {
				server = netip.AddrPortFrom(address, 53)
			}
			if server.Port() == 0 {
				item.Errorf("Use an IP address with an optional port, such as 192.168.1.1 or 192.168.1.1:5353.",
					"%s is not a valid DNS server address", yamldoc.Quote(word))
				continue
			}
			l.Network.UpstreamDNS = append(l.Network.UpstreamDNS, server)
		}
	}
}
