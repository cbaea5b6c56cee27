package main

import (
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

func (f *fieldErrors) checkNetworking(n networking, log *logger) {
	if n.NetworkType == "OpenShiftSDN" || n.NetworkType == "Kuryr" {
		f.invalid("networking.networkType", n.NetworkType, "networkType "+n.NetworkType+" is not supported, please use OVNKubernetes")
	}
	if n.ClusterNetworkMTU != 0 {
		f.invalid("networking.clusterNetworkMTU", int(n.ClusterNetworkMTU), "cluster network MTU is allowed only in AWS deployments")
	}
	type claim struct {
		kind   string
		prefix netip.Prefix
	}
	var claims []claim
	check := func(path, kind, cidr string) netip.Prefix {
		prefix, err := netip.ParsePrefix(cidr)
		if err != nil {
			f.invalid(path, cidr, "invalid CIDR address")
			return prefix
		}
		if prefix != prefix.Masked() {
			f.invalid(path, cidr, fmt.Sprintf("invalid network address. got %s, expecting %s", prefix, prefix.Masked()))
		}
		if prefix.Overlaps(netip.MustParsePrefix("172.17.0.0/16")) {
			log.printf("warning", "%s: %s overlaps with default Docker Bridge subnet", path, cidr)
		}
		for _, earlier := range claims {
			if earlier.prefix.Overlaps(prefix) {
				f.invalid(path, cidr, fmt.Sprintf("%s network must not overlap with %s network %s", kind, earlier.kind, earlier.prefix))
			}
		}
		claims = append(claims, claim{kind, prefix})
		return prefix
	}
	for i, m := range n.MachineNetwork {
		check(fmt.Sprintf("networking.machineNetwork[%d]", i), "machine", m.CIDR)
	}
	for i, cidr := range n.ServiceNetwork {
		path := fmt.Sprintf("networking.serviceNetwork[%d]", i)
		if prefix := check(path, "service", cidr); prefix.Addr().Is4() && prefix.Bits() < 12 {
			f.invalid(path, cidr, "subnet size for IPv4 service network must be /12 or greater")
		}
	}
	for i, c := range n.ClusterNetwork {
		path := fmt.Sprintf("networking.clusterNetwork[%d]", i)
		prefix := check(path+".cidr", "cluster", c.CIDR)
		if n.NetworkType == "OVNKubernetes" && int(c.HostPrefix) < prefix.Bits() {
			f.invalid(path+".hostPrefix", c.HostPrefix, "cluster network host subnetwork prefix must not be larger size than CIDR "+c.CIDR)
		}
	}
	if n.OVNKubernetesConfig != nil && !strings.EqualFold(n.NetworkType, "OVNKubernetes") {
		f.invalid("networking.networkType", n.NetworkType, "ovnKubernetesConfig may only be specified with the OVNKubernetes networkType")
	}
	if join := n.JoinSubnet(); join != "" {
		check("networking.ovnKubernetesConfig.ipv4.internalJoinSubnet", "join", join)
	}
}

func (f *fieldErrors) checkProxy(p *proxy, n networking) {
	if p == nil {
		return
	}
	if p.HTTPProxy == "" && p.HTTPSProxy == "" {
		*f = append(*f, "proxy: Required value: must include httpProxy or httpsProxy")
	}
	check := func(path, address string, schemes ...string) {
		if address == "" {
			return
		}
		parsed, err := url.ParseRequestURI(address)
		if err != nil {
			f.invalid(path, address, err.Error())
			return
		}
		f.oneOf(path, parsed.Scheme, schemes...)
		for _, entry := range n.ClusterNetwork {
			if networkContains(entry.CIDR, parsed.Hostname()) {
				f.invalid(path, address, "proxy value is part of the cluster networks")
			}
		}
		for _, cidr := range n.ServiceNetwork {
			if networkContains(cidr, parsed.Hostname()) {
				f.invalid(path, address, "proxy value is part of the service networks")
			}
		}
	}
	check("proxy.httpProxy", p.HTTPProxy, "http")
	check("proxy.httpsProxy", p.HTTPSProxy, "http", "https")
	if strings.Contains(p.NoProxy, " ") {
		f.invalid("proxy.noProxy", p.NoProxy, "noProxy must not have spaces")
	}
	if p.NoProxy == "" || p.NoProxy == "*" {
		return
	}
	for i, entry := range strings.Split(p.NoProxy, ",") {
		entry = strings.TrimSpace(entry)
		_, notNetwork := netip.ParsePrefix(entry)
		_, notAddress := netip.ParseAddr(entry)
		notDomain := validation.IsDNS1123Subdomain(strings.TrimSuffix(strings.TrimPrefix(entry, "."), "."))
		if notNetwork != nil && notAddress != nil && len(notDomain) > 0 {
			f.invalid("proxy.noProxy", p.NoProxy,
				fmt.Sprintf("each element of noProxy must be a IP, CIDR or domain without wildcard characters, which is violated by element %d %q", i, entry))
		}
	}
}

// networkContains reports whether host is an address in the network.
func networkContains(cidr, host string) bool {
	network, _ := netip.ParsePrefix(cidr) // an invalid network contains nothing
	address, _ := netip.ParseAddr(host)
	return network.Contains(address)
}
