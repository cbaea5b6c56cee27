package labconfig

import (
	"net/url"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/config/yamldoc"
)

const maxHosts = 32

// Hypervisor is one of several machines that run the nodes.
type Hypervisor struct{ Name, URI string }

func (l *Lab) readHosts(v yamldoc.Value) {
	items := v.Items()
	if len(items) > maxHosts {
		v.Errorf("List fewer.", "more than %d hosts", maxHosts)
		return
	}
	for _, item := range items {
		fields := fieldsOf(item, "name", "uri")
		if !fields.Get("name").Present() || !fields.Get("uri").Present() {
			item.Errorf("Write {name: nuc1, uri: qemu+ssh://root@nuc1/system}.", "a host needs a name and a uri")
			continue
		}
		host := Hypervisor{matching(fields.Get("name"), `^\w[\w.-]{0,62}$`, "a name for a host", "nuc1"), libvirtURI(fields.Get("uri"))}
		if host.Name == "" || host.URI == "" {
			continue
		}
		if slices.ContainsFunc(l.Hosts, func(h Hypervisor) bool { return h.Name == host.Name || h.URI == host.URI }) {
			item.Errorf("List each host once.", "an earlier host has this name or URI")
			continue
		}
		l.Hosts = append(l.Hosts, host)
	}
}

// libvirtURI is "" for one that is absent or wrong. A URI ends up in the state, which anyone may read.
func libvirtURI(v yamldoc.Value) string {
	uri, ok := v.Text()
	if !ok {
		return ""
	}
	parsed, err := url.Parse(uri)
	if err != nil || !strings.HasPrefix(parsed.Scheme, "qemu") {
		v.Errorf("Write one such as qemu:///system or qemu+ssh://root@nuc1/system.", "this is not the URI of libvirt's QEMU driver")
		return ""
	}
	if _, has := parsed.User.Password(); has {
		v.Errorf("Log in with an SSH key or an agent.", "a libvirt URI may hold no password")
		return ""
	}
	return uri
}
