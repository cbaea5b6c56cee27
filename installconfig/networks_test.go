package installconfig

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func withNetworking(networking string) string { return edit(networks, "networking: "+networking+"\n") }

func TestOldNetworkKeysProduceTheSameCopy(t *testing.T) {
	const current = "{networkType: Calico, machineNetwork: [{cidr: 192.168.55.0/24}], serviceNetwork: [172.28.0.0/16], clusterNetwork: [{cidr: 10.60.0.0/16, hostPrefix: 25}]}"
	want, _ := copyOf(t, []byte(withNetworking(current)))
	for _, part := range []string{"Calico", "cidr: 192.168.55.0/24", "- 172.28.0.0/16", "cidr: 10.60.0.0/16", "hostPrefix: 25"} {
		if !strings.Contains(want, part) {
			t.Fatalf("%q is missing from:\n%s", part, want)
		}
	}
	for name, networking := range map[string]string{
		"old keys":            "{type: Calico, machineCIDR: 192.168.55.0/24, serviceCIDR: 172.28.0.0/16, clusterNetworks: [{cidr: 10.60.0.0/16, hostSubnetLength: 7}]}",
		"empty new keys":      "{networkType: '', type: Calico, machineNetwork: [], machinecidr: 192.168.55.0/24, serviceNetwork: [], serviceCIDR: 172.28.0.0/16, clusterNetwork: [], clusterNetworks: [{cidr: 10.60.0.0/16, hostPrefix: 0, hostSubnetLength: 7}]}",
		"new keys win":        strings.Replace(current, "{", "{type: OpenShiftSDN, machineCIDR: 10.1.0.0/24, serviceCIDR: 10.2.0.0/16, clusterNetworks: [{cidr: 10.4.0.0/14}], ", 1),
		"hostPrefix wins too": strings.Replace(current, "hostPrefix", "hostSubnetLength: 9, hostPrefix", 1),
	} {
		got, findings := copyOf(t, []byte(withNetworking(networking)))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %v\n%s", name, findings, diff)
		}
	}
}

func TestEmptyJoinSubnetIsOmitted(t *testing.T) {
	got := installerCopy(t, withNetworking("{ovnKubernetesConfig: {ipv4: {internalJoinSubnet: ''}}}"))
	if strings.Contains(got, "internalJoinSubnet") {
		t.Errorf("the copy is\n%s", got)
	}
}

func TestOldKeyIsLocatedUnderItsNewName(t *testing.T) {
	config, _ := Parse("f", []byte(edit(networks, "networking:\n  machineCIDR: 192.168.55.0/24\n")))
	line, column := config.Locate("networking.machineNetwork[0].cidr")
	if line != 8 || column != 16 {
		t.Errorf("got %d:%d", line, column)
	}
}

func TestOVNNetworks(t *testing.T) {
	for networking, want := range map[string]string{
		"{}": "[100.88.0.0/16 100.64.0.0/16]",
		"{machineNetwork: 100.64.9.0/24, ovnKubernetesConfig: {ipv4: {internalJoinSubnet: 10.99.0.0/22}}}": "[100.88.0.0/16 10.99.0.0/22]",
		"{networkType: Cilium, clusterNetwork: 100.64.0.0/24, machineNetwork: 100.88.0.0/24}":              "[]",
	} {
		config, findings := Parse("f", []byte(withNetworking(networking)))
		if config == nil || fmt.Sprint(config.OVNNetworks) != want {
			t.Errorf("%s: got %+v, %v", networking, config, findings)
		}
	}
}

func TestNetworkFindings(t *testing.T) {
	join := func(subnet, more string) string {
		return "{ovnKubernetesConfig: {ipv4: {internalJoinSubnet: " + subnet + "}}, " + more + "}"
	}
	for networking, want := range map[string]string{
		"{type: OpenShiftSDN}":                                                 "error: networking.type: OpenShiftSDN can no longer be installed",
		"{machineCIDR: 10.1.0.1/24}":                                           "error: networking.machineCIDR[0]: 10.1.0.1/24 has host bits set",
		"{serviceCIDR: 10.128.0.0/16}":                                         "overlaps the default pod network",
		"{serviceCIDR: 10.1.0.0/16, serviceNetwork: [10.2.0.0/16]}":            "warning [ignored-input]: networking.serviceCIDR: serviceCIDR is ignored",
		"{clusterNetwork: [{cidr: 10.8.0.0/24, hostSubnetLength: 9}]}":         "error: networking.clusterNetwork[0].hostSubnetLength: hostPrefix 23",
		"{clusterNetwork: [10.8.0.0/16, {cidr: 10.9.0.0/16, hostPrefix: 24}]}": "hostPrefix is 24 here and 23 in the first entry",
		"{serviceNetwork: [10.1.0.0/16, 10.2.0.0/16]}":                         "only one service network",
		"{clusterNetwork: [{cidr: 10.8.0.0/16, hostPrefix: 024}]}":             "the installer read this as 20, not 24",
		"{clusterNetworkMTU: 1400}":                                            "error: networking.clusterNetworkMTU",
		"{clusterNetwork: 100.88.0.0/16}":                                      "OVN's transit switch subnet",
		join("10.99.0.0/23", ""):                                               "10.99.0.0/23 is too small for the 512 nodes",
		join("10.99.0.1/16", ""):                                               "has host bits set",
		join("10.128.0.0/16", ""):                                              "internalJoinSubnet: 10.128.0.0/16 overlaps the default pod network",
		join("172.30.0.0/16", ""):                                              "overlaps the default service network",
		join("100.88.0.0/16", ""):                                              "transit switch",
		join("10.99.0.0/16", "machineNetwork: 10.99.1.0/24"):                   "OVN's join switch subnet 10.99.0.0/16",
		"{machineNetwork: [10.1.0.0/24, 'fd00::/64'], serviceNetwork: ['fd02::/112', 172.30.0.0/16], clusterNetwork: [10.128.0.0/14, {cidr: 'fd01::/48', hostPrefix: 64}]}": "IPv6 is not supported",
	} {
		wantOneFinding(t, withNetworking(networking), want)
	}
}
