package suggest

import (
	"cmp"
	"strings"

	"github.com/upikit/upikit/internal/text/shell"
)

// Virsh returns the start of a virsh command for the libvirt at this URI, or for this host's if the URI is empty.
// It always names the URI, because an ordinary user's virsh otherwise connects to qemu:///session, which has no nodes.
func Virsh(uri string) string {
	virsh := "virsh -c " + shell.Quote(cmp.Or(uri, "qemu:///system"))
	if strings.HasPrefix(uri, "qemu+ssh:") {
		// upikit logs in with the keys of the person who ran sudo. Root's virsh would not find them.
		return virsh
	}
	return "sudo " + virsh
}
