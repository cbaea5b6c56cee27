package doctor

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/report"
)

// hostArchitecture is a hypervisor's CPU architecture, as libvirt or Go names it.
// For a remote host that is unreachable, name is empty and err is set.
type hostArchitecture struct {
	uri, name string
	err       error
}

func gatherArchitectures(ctx context.Context, s Subject) ([]hostArchitecture, error) {
	return readArchitectures(ctx, s, runtime.GOARCH), nil
}

// readArchitectures queries each hypervisor that will run a node. If the local libvirt does not respond, it uses own for this host.
func readArchitectures(ctx context.Context, s Subject, own string) []hostArchitecture {
	var hosts []hostArchitecture
	for _, node := range neededNodes(s.Record) {
		host := hostArchitecture{uri: cmp.Or(node.Host, s.Record.Libvirt.URI)}
		if node.External || slices.ContainsFunc(hosts, func(h hostArchitecture) bool { return h.uri == host.uri }) {
			continue
		}
		hypervisor, err := s.Hosts(host.uri)
		if err == nil {
			host.name, err = hypervisor.Architecture(ctx)
		}
		if err != nil && report.Remote(host.uri) {
			host.err = machine.WithHostName(s.Record.Plan, host.uri, err)
		} else if err != nil {
			host.name = own
		}
		hosts = append(hosts, host)
	}
	return hosts
}

func judgeArchitectures(s Subject, hosts []hostArchitecture) verdict {
	result := passed("the nodes run on x86-64")
	for _, host := range hosts {
		switch {
		case host.err != nil:
			result = unknown(host.err)
		case host.name != "x86_64" && host.name != "amd64":
			who := "this host"
			if report.Remote(host.uri) {
				who = "host " + s.Record.Plan.HostName(host.uri)
			}
			return failed("the nodes require an x86-64 hypervisor, but %s is %s", who, host.name).
				withRemedy("Run upikit on an x86-64 host, or set network.bridge in lab.yaml and list only x86-64 hosts there: " +
					"`hosts: [{name: NAME, uri: \"qemu+ssh://root@HOST/system\"}]`.")
		}
	}
	return result
}

// skipOthersOnWrongArchitecture marks all other checks as skipped if the architecture is wrong, because none of their remedies would help.
func skipOthersOnWrongArchitecture(checks []report.Check) {
	if !slices.ContainsFunc(checks, func(c report.Check) bool { return c.Name == architecture && c.Status == report.CheckError }) {
		return
	}
	for i, c := range checks {
		if c.Name != architecture {
			checks[i] = skipped("the hypervisor is not x86-64").toCheck(c.Name)
		}
	}
}
