package teach

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/internal/text/suggest"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// networkTutor writes the lessons on the network.
type networkTutor struct{ tutor }

func (t networkTutor) teachNetwork(context.Context) (Tutorial, error) {
	if !t.record.Plan.NAT() {
		return Tutorial{Review: nothingMissing, Lesson: report.Lesson{Why: "The machines are on a network that exists: " + t.record.Plan.Subnet.String() + "."}}, nil
	}
	network := machine.NetworkOf(t.record)
	document, err := network.XML()
	purpose := "Define the network and start it. It has no DHCP, so each node is told its address."
	commands := []string{"virsh net-define network.xml", shell.Sprintf("virsh net-start %s", network.Name), shell.Sprintf("virsh net-autostart %s", network.Name)}
	if len(network.Leases) > 0 {
		purpose = "Define the network and start it. Each MAC gets a fixed address, and " + network.DNS.String() + " as its DNS server."
	} else {
		purpose += " libvirt needs dnsmasq's directory all the same."
		commands = append(commands, "install -d -m 755 "+vm.DnsmasqDir)
	}
	return Tutorial{Review: t.reviewNetwork, Lesson: report.Lesson{
		Why: "The nodes need addresses that never change, since those end up in certificates and in etcd, and a way out to pull images. " +
			"libvirt's own DNS is off, because the cluster's names need more than it can say.",
		Actions: []report.Action{actWith(report.File{Name: "network.xml", Content: document + "\n"}, purpose, commands...)},
		Hints: []string{
			"Keep the <metadata> element: it is how `upikit destroy` knows that the network is this cluster's.",
			fmt.Sprintf("To change the network, run `%[1]s net-destroy %[2]s` and `%[1]s net-undefine %[2]s`, and define it again.", suggest.Virsh(""), network.Name),
		},
		Undo: []string{shell.Sprintf("virsh net-destroy %s", network.Name), shell.Sprintf("virsh net-undefine %s", network.Name)},
	}}, err
}

func (t networkTutor) reviewNetwork(ctx context.Context) (missing []string, err error) {
	hypervisor, err := t.Fleet.Home()
	if err != nil {
		return nil, err
	}
	want := machine.NetworkOf(t.record)
	networks, err := hypervisor.Networks(ctx)
	i := slices.IndexFunc(networks, func(n vm.NetworkInfo) bool { return n.Name == want.Name })
	if i < 0 {
		return []string{"libvirt has no network " + want.Name}, err
	}
	have := networks[i]
	if !have.Active {
		missing = append(missing, "network "+want.Name+" is defined, but not started")
	}
	if !slices.Contains(have.Subnets, want.Subnet) || have.Bridge != want.Bridge {
		missing = append(missing, fmt.Sprintf("network %s is %s on bridge %s, not %s on %s", want.Name, have.Subnets, have.Bridge, want.Subnet, want.Bridge))
	}
	for _, lease := range want.Leases {
		if !slices.Contains(have.Leases, lease) {
			missing = append(missing, fmt.Sprintf("%s has no lease that gives %s to %s", lease.Name, lease.Address, lease.MAC))
		}
	}
	document, err := hypervisor.NetworkXML(ctx, want.Name, want.Owner)
	if len(want.Leases) > 0 && !strings.Contains(document, "dns-server,"+want.DNS.String()) {
		missing = append(missing, "the leases do not name "+want.DNS.String()+" as the DNS server")
	}
	return missing, err
}
