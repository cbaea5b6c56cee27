package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

const allExternal = "nodes: {bootstrap: {external: true}, control0: {external: true}}\n"

func TestBootMethods(t *testing.T) {
	p := mustBuild(t, input(t, base, "boot: live\nnodes: {control1: {boot: image, mac: 02-00-00-00-00-0A}, compute0: {external: true, boot: manual}}"))
	image, _ := p.Node("control1")
	external, _ := p.Node("compute0")
	if p.Nodes[0].Boot != report.BootLive || p.Nodes[0].Device != "/dev/vda" || image.Installs() || image.MAC != "02:00:00:00:00:0a" || !p.NAT() {
		t.Errorf("got %+v", p.Nodes)
	}
	if external.Boot != report.BootManual || external.Host != "" || external.MAC != "" || external.MemoryMiB != 0 || external.Device != "/dev/sda" {
		t.Errorf("got %+v", external)
	}
}

func TestAllExternalAvoidsTheGatewayAddress(t *testing.T) {
	p := mustBuild(t, input(t, single, allExternal+"network: {subnet: 10.1.0.0/24, gateway: 10.1.0.10}"))
	if p.NAT() || p.NeedsImage() || p.Gateway.String() != "10.1.0.10" || p.Nodes[0].Address.String() != "10.1.0.1" {
		t.Errorf("got %+v", p)
	}
}

func TestBootFindings(t *testing.T) {
	for lab, want := range map[string]string{
		allExternal: "cannot choose the subnet",
		allExternal + "network: {subnet: 10.1.0.0/24, gateway: 10.2.0.1}":                      "is not a valid host address",
		allExternal + "network: {subnet: 10.1.0.0/24, gateway: 10.1.0.255}":                    "is not a valid host address",
		"network: {gateway: 192.168.100.254}":                                                  "upikit creates this cluster's network",
		"nodes: {bootstrap: {mac: '02:00:00:00:00:01'}, control0: {mac: '02:00:00:00:00:01'}}": "already the MAC",
	} {
		if _, findings := Build(input(t, single, lab)); !report.HasErrors(findings) || !strings.Contains(fmt.Sprint(findings), want) {
			t.Errorf("%s: got %v, want %q", lab, findings, want)
		}
	}
}
