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
		v.Errorf("List fewer hosts.", "too many hosts: the limit is %d", maxHosts)
		return
	}
	for _, item := range items {
		fields := fieldsOf(item, "name", "uri")
		if !fields.Get("name").Present() || !fields.Get("uri").Present() {
			item.Errorf("Use the form {name: nuc1, uri: qemu+ssh://root@nuc1/system}.", "a host needs a name and a uri")
			continue
		}
		host := Hypervisor{textMatching(fields.Get("name"), `^\w[\w.-]{0,62}$`, "host name", "nuc1"), libvirtURI(fields.Get("uri"))}
		if host.Name == "" || host.URI == "" {
			continue
		}
		if slices.ContainsFunc(l.Hosts, func(h Hypervisor) bool { return h.Name == host.Name || h.URI == host.URI }) {
			item.Errorf("List each host once.", "another host already has this name or URI")
			continue
		}
		l.Hosts = append(l.Hosts, host)
	}
}

// libvirtURI reads a libvirt URI, and returns "" if it is absent or invalid. It rejects a password, because the URI is
// saved in the state, which every user can read.
func libvirtURI(v yamldoc.Value) string {
	uri, ok := v.Text()
	if !ok {
		return ""
	}
	parsed, err := url.Parse(uri)
	if err != nil || !strings.HasPrefix(parsed.Scheme, "qemu") {
		v.Errorf("Use a URI such as qemu:///system or qemu+ssh://root@nuc1/system.", "the value is not a valid libvirt URI for the QEMU driver")
		return ""
	}
	if _, has := parsed.User.Password(); has {
		v.Errorf("Remove the password, and log in with an SSH key or an SSH agent.", "a libvirt URI must not contain a password")
		return ""
	}
	return uri
}
