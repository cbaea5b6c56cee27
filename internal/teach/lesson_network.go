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
		why := "The machines use the existing network " + t.record.Plan.Subnet.String() + ", so you do not need to create one."
		return Tutorial{Review: nothingMissing, Lesson: report.Lesson{Why: why}}, nil
	}
	network := machine.NetworkOf(t.record)
	document, err := network.XML()
	purpose := "Define the network and start it. It has no DHCP server, so each node is configured with a static address."
	commands := []string{"virsh net-define network.xml", shell.Sprintf("virsh net-start %s", network.Name), shell.Sprintf("virsh net-autostart %s", network.Name)}
	if len(network.Leases) > 0 {
		purpose = "Define the network and start it. DHCP assigns a fixed IP address to each MAC address, and sets " +
			network.DNS.String() + " as the DNS server."
	} else {
		purpose += " libvirt still requires the dnsmasq directory, so create that too."
		commands = append(commands, "install -d -m 755 "+vm.DnsmasqDir)
	}
	return Tutorial{Review: t.reviewNetwork, Lesson: report.Lesson{
		Why: "The nodes need addresses that never change, because the addresses are stored in certificates and in etcd. " +
			"They also need outbound access to pull images. " +
			"libvirt's own DNS server is disabled, because it cannot serve all the records that the cluster needs.",
		Actions: []report.Action{newFileAction(report.File{Name: "network.xml", Content: document + "\n"}, purpose, commands...)},
		Hints: []string{
			"Keep the <metadata> element. `upikit destroy` uses it to recognise that the network belongs to this cluster.",
			fmt.Sprintf("To change the network, run `%[1]s net-destroy %[2]s` and `%[1]s net-undefine %[2]s`, and define it again.", suggest.Virsh(""), network.Name),
		},
		Undo: []string{shell.Sprintf("virsh net-destroy %s", network.Name), shell.Sprintf("virsh net-undefine %s", network.Name)},
	}}, err
}

func (t networkTutor) reviewNetwork(ctx context.Context) (missing []string, err error) {
	hypervisor, err := t.Fleet.PrimaryHypervisor()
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
		missing = append(missing, fmt.Sprintf("network %s uses subnet %s on bridge %s, but must use %s on bridge %s",
			want.Name, have.Subnets, have.Bridge, want.Subnet, want.Bridge))
	}
	for _, lease := range want.Leases {
		if !slices.Contains(have.Leases, lease) {
			missing = append(missing, fmt.Sprintf("the DHCP entry for %s is missing: it must assign %s to %s", lease.Name, lease.Address, lease.MAC))
		}
	}
	document, err := hypervisor.NetworkXML(ctx, want.Name, want.Owner)
	if len(want.Leases) > 0 && !strings.Contains(document, "dns-server,"+want.DNS.String()) {
		missing = append(missing, "the DHCP options do not set "+want.DNS.String()+" as the DNS server")
	}
	return missing, err
}
