package plan

import (
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

const lan = "network: {bridge: br0, subnet: 10.1.0.0/24}\n"

const threeHosts = lan + "hosts: [{name: a, uri: 'qemu:///system'}, {name: b, uri: 'qemu+ssh://b/system'}, {name: c, uri: 'qemu+tls://c/system'}]\n"

func placement(p report.Plan) (names string) {
	for _, node := range p.Nodes {
		names += p.HostName(node.Host)
	}
	return names
}

func TestPlacement(t *testing.T) {
	in := input(t, base, threeHosts)
	in.Free = map[string]int{"qemu:///system": 20 << 10, "qemu+ssh://b/system": 100 << 10, "qemu+tls://c/system": 30 << 10}
	first := mustBuild(t, in)
	if got := placement(first); got != "bbcabb" || first.Nodes[1].Boot != report.BootLive {
		t.Errorf("the nodes are on %s, and the boot method is %s", got, first.Nodes[1].Boot)
	}
	in.Pinned = &first
	in.Workers = new(3)
	in.Free = map[string]int{"qemu:///system": 200 << 10}
	if got := placement(mustBuild(t, in)); got != "bbcabba" {
		t.Errorf("with a new worker the nodes are on %s", got)
	}
	if got := placement(mustBuild(t, input(t, base, threeHosts+"nodes: {control2: {host: a}, compute0: {host: c}}"))); got != "abcaca" {
		t.Errorf("with two hosts set in lab.yaml, the nodes are on %s", got)
	}
	for lab, want := range map[string]string{
		threeHosts + "nodes: {control0: {host: c}}": "control0 is on host b and cannot be moved",
		threeHosts + "nodes: {control0: {host: d}}": "no host named",
		threeHosts + "boot: image":                  "needs DHCP",
		lan:                                         "cannot be moved",
		strings.TrimPrefix(threeHosts, lan) + "csr: auto": "need a bridge",
	} {
		in := input(t, base, lab)
		in.Pinned = &first
		_, findings := Build(in)
		var messages string
		for _, finding := range findings {
			messages += finding.String()
		}
		if !strings.Contains(messages, want) {
			t.Errorf("%q: got %s, want %s", lab, messages, want)
		}
	}
}
