package e2e

import (
	"net/netip"
	"os"
	"strings"
	"testing"
)

// networks contains the networks that an install-config specifies.
type networks struct{ nodes, pods, hostPrefix, services string }

// checkNetworks checks the networks of the running cluster, not those in upikit's plan.
func checkNetworks(t *testing.T, want networks) {
	t.Helper()
	configured := oc(t, `get networks.config.openshift.io cluster -o jsonpath='{.spec.clusterNetwork[*].cidr} {.spec.clusterNetwork[*].hostPrefix} {.spec.serviceNetwork[*]}'`)
	if configured != want.pods+" "+want.hostPrefix+" "+want.services {
		t.Errorf("the cluster's Network has %s, want %+v", configured, want)
	}
	for network, query := range map[string]string{
		want.nodes:    `get nodes -o jsonpath='{.items[*].status.addresses[?(@.type=="InternalIP")].address}'`,
		want.services: `get service kubernetes -o jsonpath='{.spec.clusterIP}'`,
	} {
		for address := range strings.SplitSeq(oc(t, query), " ") {
			if !netip.MustParsePrefix(network).Contains(netip.MustParseAddr(address)) {
				t.Errorf("%s is not in %s", address, network)
			}
		}
	}
}

// TestFullOldNetworkKeys installs from a file that uses the deprecated keys from older guides.
func TestFullOldNetworkKeys(t *testing.T) {
	if !inRig(t) {
		return
	}
	const config = `apiVersion: v1
metadata: {name: okd}
baseDomain: lab.internal
platform: {none: {}}
networking:
  clusterNetworks:
  - {cidr: 10.200.0.0/16, hostPrefix: 24}
  machineCIDR: 192.168.77.0/24
  serviceCIDR: 172.29.0.0/16
`
	if err := os.WriteFile("install-config.yaml", []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	shell(t, `printf 'storage: false\nregistry: false\n' >>lab.yaml`)
	up(t)
	if ready := strings.Count(oc(t, "get nodes --no-headers"), " Ready "); ready != 5 {
		t.Errorf("%d nodes are Ready, want 5", ready)
	}
	checkNetworks(t, networks{nodes: "192.168.77.0/24", pods: "10.200.0.0/16", hostPrefix: "24", services: "172.29.0.0/16"})
}
