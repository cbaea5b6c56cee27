package plan

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
)

// setting is one part of a generated install-config. A value is the YAML for it, and "" leaves it out.
type setting struct {
	// indent is not empty for the keys under networking.
	indent string
	// usual values are valid on their own. Odd ones are invalid, or valid in a way that few people write.
	usual, odd []string
}

func with(prefix string, values ...string) []string {
	var lines []string
	for _, value := range values {
		lines = append(lines, prefix+value)
	}
	return lines
}

func orAbsent(values ...string) []string { return append([]string{"", ""}, values...) }

// generator writes install-configs from a seed.
type generator struct {
	random   *rand.Rand
	settings []setting
}

func newGenerator(t *testing.T, seed uint64) generator {
	ca, err := os.ReadFile("../../../testdata/ca.pem")
	if err != nil {
		t.Fatal(err)
	}
	settings := append(generalSettings(), clusterSettings(string(ca))...)
	return generator{random: rand.New(rand.NewPCG(seed, 0)), settings: append(settings, networkSettings()...)}
}

// configs returns one file for each odd value, followed by `more` files with up to three odd values each.
func (g generator) configs(more int) []string {
	var configs []string
	for i, s := range g.settings {
		for _, value := range s.odd {
			configs = append(configs, g.config(map[int]string{i: value}))
		}
	}
	for range more {
		chosen := map[int]string{}
		for range g.random.IntN(4) {
			i := g.random.IntN(len(g.settings))
			chosen[i] = g.pick(g.settings[i].odd)
		}
		configs = append(configs, g.config(chosen))
	}
	return configs
}

func (g generator) pick(values []string) string { return values[g.random.IntN(len(values))] }

func (g generator) config(chosen map[int]string) string {
	var top, networking strings.Builder
	for i, s := range g.settings {
		value, isChosen := chosen[i]
		if !isChosen {
			value = g.pick(s.usual)
		}
		for strings.Contains(value, "RANDOM") {
			value = strings.Replace(value, "RANDOM", g.network(), 1)
		}
		section := &top
		if s.indent != "" {
			section = &networking
		}
		for line := range strings.Lines(value) {
			fmt.Fprintln(section, s.indent+strings.TrimSuffix(line, "\n"))
		}
	}
	return top.String() + "networking:\n" + networking.String()
}

// network returns networks from a small range, so that they often overlap.
func (g generator) network() string {
	return fmt.Sprintf("10.%d.0.0/%d", 120+4*g.random.IntN(4), 14+g.random.IntN(11))
}

func generalSettings() []setting {
	const (
		ed25519 = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAILWXE1QD3i2VMuwN29og9SUsLTVqL8O+sBIV7BRw1xoo me@home"
		ecdsa   = "ecdsa-sha2-nistp256 AAAAE2VjZHNhLXNoYTItbmlzdHAyNTYAAAAIbmlzdHAyNTYAAABBBF9r1K59fR0I6zb8XDQVWFU7sNIrqT588Sc05DFQgsG1Uen1YkjY6Eo3eSD/wGVmUfyz1+jO48P4F7sXpnMRwyM="
		secret  = `{"auths":{"r.example":{"auth":"bWU6cGFzc3dvcmQ="}}}`
	)
	return []setting{
		{usual: []string{"apiVersion: v1"}, odd: append(with("apiVersion: ", "v1beta3", "v1beta4", "v1beta1", "v2", "V1", "[v1]"), "")},
		{usual: orAbsent(), odd: append(with("kind: ", "InstallConfig", "[a]"), "laterKey: {a: 1}")},
		{
			usual: with("metadata: ", "{name: okd}", "{name: a-1.b, creationTimestamp: null}"),
			odd: with("metadata: ", "{}", "{name: OKD}", "{name: 417}", "{name: yes}", "{name: a_b}", "{name: -a}", "{name: "+strings.Repeat("a", 54)+"}", "{name: "+strings.Repeat("a", 55)+"}",
				"{name: a, labels: {b: 1, c: true}}", "{name: a, labels: [b]}", "{name: a, annotations: {b: {c: d}}}", "{name: a, namespace: 1}", "{name: a, namespace: [b]}",
				"{name: a, creationTimestamp: today}", "{name: a, creationTimestamp: 2025-01-31T12:00:00Z}", "{name: a, uid: [b]}", "{name: a, generation: b}"),
		},
		{
			usual: with("baseDomain: ", "lab.internal", "example.com."),
			odd:   append(with("baseDomain: ", "Lab.Internal", ".lab", "a..b", "local", "cluster.local", "1.5", strings.Repeat("a", 64)+".com", strings.Repeat("abcdefghi.", 25)+"com"), ""),
		},
		{
			usual: orAbsent(with("controlPlane: ", "{name: master, replicas: 3, platform: {}}", "{replicas: 1, architecture: amd64}")...),
			odd: with("controlPlane: ", "{replicas: 0}", "{replicas: -1}", "{replicas: 2}", "{replicas: '3'}", "{replicas: 1.5}", "{name: control}", "{hyperthreading: disabled}", "{hyperthreading: true}",
				"{architecture: arm64}", "{architecture: x86_64}", "{platform: {aws: {type: large}}}", "{platform: {none: {}}}", "3"),
		},
		{
			usual: orAbsent(with("compute: ", "[{name: worker, replicas: 0}]", "[{name: worker, replicas: 3, hyperthreading: Disabled}]")...),
			odd: with("compute: ", "[]", "{name: worker}", "[{replicas: 2}]", "[{name: edge}]", "[{name: worker}, {name: worker}]", "[{name: worker}, {name: infra}]",
				"[{name: worker, replicas: -2}]", "[{name: worker, replicas: 300}]", "[{name: worker, architecture: s390x}]", "[{name: worker, platform: {vsphere: {cpus: 2}}}]"),
		},
		{usual: orAbsent(), odd: []string{"arbiter: {name: arbiter, replicas: 1}", "bootstrapInPlace: {installationDisk: /dev/vda}"}},
		{usual: []string{"platform: {none: {}}"}, odd: append(with("platform: ", "none", "{none: }", "{}", "{external: {}}", "{none: {}, external: {}}", "{nothing: {}}"), "")},
		{
			usual: []string{"pullSecret: '" + secret + "'"},
			odd:   append(with("pullSecret: ", secret, "junk", `'{"auths":{}}'`, `'{"auths":{"r":{}}}'`, `'{"auths":{"r":{"auth":"bar"}}}'`, `'{"auths":{"r":{"credsStore":"pass"}}}'`), ""),
		},
		{
			usual: orAbsent("sshKey: "+ed25519, "sshKey: "+ecdsa+"\nfips: false"),
			odd:   with("sshKey: ", "junk", "ssh-ed25519 AAAA...", ed25519[:50], "["+ed25519+"]", ed25519+"\nfips: true", ecdsa+"\nfips: true", "["+ed25519+", "+ecdsa+"]\nfips: 'yes'", ecdsa+"\nfips: maybe"),
		},
	}
}

func clusterSettings(ca string) []setting {
	bundle := func(texts ...string) []string {
		for i, text := range texts {
			texts[i] = strconv.Quote(text)
		}
		return with("additionalTrustBundle: ", texts...)
	}
	noProxy := func(entries ...string) []string {
		for i, entry := range entries {
			entries[i] = "{httpProxy: 'http://proxy.example:3128', noProxy: " + entry + "}"
		}
		return with("proxy: ", entries...)
	}
	var mirrors []string
	for _, repository := range []string{
		"m.example", "m.example:5000", "192.168.1.9:5000", "localhost/a", "docker.io/library/a", "docker.io/a", "okd/release", "okd", "m.example/A", "M.example/a", "M.example",
		"m.example/a:1", "m.example:5000/a:1", "a:b", "m.example/a@sha256:" + strings.Repeat("0", 64), "https://m.example/a", "m.example/a/", "m.example//a", "<registry>/a", "*.example", "[fd00::1]:5000/a", "m_n.example/a", "",
	} {
		mirrors = append(mirrors, "imageDigestSources: [{source: '"+repository+"', mirrors: [n.example/a]}]", "imageContentSources: [{source: quay.io/okd, mirrors: ['"+repository+"']}]")
	}
	return []setting{
		{usual: orAbsent("publish: External"), odd: with("publish: ", "Internal", "Mixed", "external", "Public", "''")},
		{
			usual: orAbsent(),
			odd:   []string{"credentialsMode: Manual", "credentialsMode: ''", "operatorPublishingStrategy: {ingress: Internal}", "operatorPublishingStrategy: {}"},
		},
		{usual: orAbsent("cpuPartitioningMode: AllNodes"), odd: with("cpuPartitioningMode: ", "allnodes", "None", "Some", "[AllNodes]", "true")},
		{
			usual: orAbsent(bundle(ca, "# Two CAs\n"+ca+"# The second\n"+ca)...),
			odd: append(bundle("junk", " ", ca+"\n", ca+"# end", ca[:200], ca[:200]+"\n"+ca, strings.TrimSpace(ca), strings.ReplaceAll(ca, "\n", " "), strings.ReplaceAll(ca, "\n", "\r\n"),
				strings.ReplaceAll(ca, "\n", "\n  "), strings.Replace(ca, "MII", "AAA", 1), strings.ReplaceAll(ca, "CERTIFICATE", "PRIVATE KEY")), "additionalTrustBundle: [a]"),
		},
		{usual: orAbsent("additionalTrustBundlePolicy: Always"), odd: with("additionalTrustBundlePolicy: ", "ProxyOnly", "Proxyonly", "Never")},
		{
			usual: orAbsent(noProxy("'.office.example,10.0.0.0/8,192.168.1.5'", "'*'")...),
			odd: append(noProxy("'*.office.example'", "'a.example, b.example'", "'a.example,'", "'A.example'", "'a.example.'", "'a.example:443'", "'10.*'", "'*,a.example'", "'10.0.0.1/8'",
				"'10.0.0.0/33'", "'fd00::/8'", "'http://a.example'", "a_b", "'.'", "[a.example, b.example]"),
				with("proxy: ", "{}", "{noProxy: a.example}", "{httpProxy: 'proxy.example:3128'}", "{httpProxy: 'https://proxy.example'}", "{httpsProxy: 'https://proxy.example'}",
					"{httpsProxy: 'socks5://proxy.example'}", "{httpProxy: 'http://me:p%40ss@proxy.example'}", "{httpProxy: 'http://me:p#ss@proxy.example'}", "{httpProxy: 'http://proxy.example#a'}",
					"{httpProxy: 'http://'}", "{httpProxy: 'http://10.128.0.9'}", "{httpsProxy: 'http://172.30.0.9:3128'}", "{httpProxy: 'http://10.99.0.9'}", "{httpProxy: 'http://100.64.0.9'}",
					"{httpProxy: 'http://[fd00::1]:3128'}", "http://proxy.example")...),
		},
		{
			usual: orAbsent("imageDigestSources: [{source: quay.io/okd, mirrors: [m.example/okd]}]", "imageContentSources: [{source: quay.io/okd}]"),
			odd: append(mirrors, "imageDigestSources: junk", "imageDigestSources: []", "imageDigestSources: {}", "imageDigestSources: [null]", "imageDigestSources: {source: quay.io, mirrors: m.example}",
				"imageDigestSources: [{source: quay.io, mirrors: [m.example], sourcePolicy: NeverContactSource}]", "imageDigestSources: [{source: quay.io, sourcePolicy: Never}]",
				"imageDigestSources: [{source: quay.io}]\nimageContentSources: [{source: r.example}]", "imageDigestSources: []\nimageContentSources: [{source: r.example}]"),
		},
		{
			usual: orAbsent(with("capabilities: ", "{baselineCapabilitySet: v4.16}", "{baselineCapabilitySet: None, additionalEnabledCapabilities: [Ingress, Console]}")...),
			odd: append(with("capabilities: ", "{}", "None", "{additionalEnabledCapabilities: [Console]}", "{baselineCapabilitySet: None}", "{baselineCapabilitySet: v4.15}", "{baselineCapabilitySet: 4.17}",
				"{baselineCapabilitySet: v4.10}", "{baselineCapabilitySet: v4.30}", "{baselineCapabilitySet: vcurrent}", "{baselineCapabilitySet: small}", "{baselineCapabilitySet: v4.11, additionalEnabledCapabilities: [Ingress]}"),
				with("capabilities:\n  baselineCapabilitySet: None\n  additionalEnabledCapabilities: ", "Ingress", "[ingress]", "[Ingress, Ingress]", "[Ingress, marketplace]",
					"[Ingress, marketplace, OperatorLifecycleManager]", "[Ingress, baremetal]", "[Ingress, Teleporter]", "[Ingress, '']", "{Ingress: true}")...),
		},
		{
			usual: orAbsent("featureSet: TechPreviewNoUpgrade", "featureSet: CustomNoUpgrade\nfeatureGates: [Fast=true]"),
			odd: append(with("featureSet: ", "''", "Default", "DevPreviewNoUpgrade", "techpreviewnoupgrade", "LatencySensitive", "NextPreview", "[a]", "CustomNoUpgrade",
				"TechPreviewNoUpgrade\nfeatureGates: [Fast=true]", "''\nfeatureGates: []", "''\nfeatureGates: ['']"),
				with("featureSet: CustomNoUpgrade\nfeatureGates: ", "[Fast]", "[Fast=yes]", "[Fast=1]", "[Fast=a=b]", "[=true]", "[Fast = true]", "Fast=true", "{Fast: true}")...),
		},
	}
}

func networkSettings() []setting {
	const indent = "  "
	join := func(subnets ...string) []string {
		return with("ovnKubernetesConfig:\n  ipv4:\n    internalJoinSubnet: ", subnets...)
	}
	return []setting{
		{
			indent: indent, usual: orAbsent("networkType: OVNKubernetes", "type: OVNKubernetes"),
			odd: append(with("networkType: ", "OpenShiftSDN", "Kuryr", "Calico", "ovnkubernetes", "OVNKubernetes\ntype: OpenShiftSDN", "''\ntype: Cilium"), with("type: ", "openshiftsdn", "Calico")...),
		},
		{
			indent: indent, usual: orAbsent("machineNetwork: [{cidr: 192.168.60.0/24}]", "machineCIDR: 192.168.61.0/24"),
			odd: append(with("machineNetwork: ", "[]\nmachineCIDR: 192.168.62.0/24", "[{cidr: 192.168.60.0/24}]\nmachineCIDR: 192.168.62.0/24", "[192.168.60.0/24]", "[{}]", "[{cidr: RANDOM}]",
				"[{cidr: RANDOM}, {cidr: RANDOM}]", "[{cidr: 192.168.60.0/24}, {cidr: 192.168.70.0/24}]", "[{cidr: 192.168.60.1/24}]", "[{cidr: 192.168.60.0/30}]", "[{cidr: 100.64.0.0/24}]",
				"[{cidr: 192.0.2.0/24}]", "[{cidr: 172.17.0.0/24}]", "[{cidr: 0.0.0.0/0}]", "[{cidr: 'fd00::/64'}]"), with("machineCIDR: ", "RANDOM", "192.168.60.0", "[192.168.60.0/24]")...),
		},
		{
			indent: indent, usual: orAbsent("clusterNetwork: [{cidr: 10.128.0.0/14, hostPrefix: 23}]", "clusterNetworks: [{cidr: 10.60.0.0/16, hostSubnetLength: 7}]"),
			odd: append(with("clusterNetwork: ", "[]\nclusterNetworks: [{cidr: RANDOM, hostPrefix: 24}]", "[{cidr: RANDOM, hostPrefix: 24}]\nclusterNetworks: [{cidr: 10.60.0.0/16}]", "[{cidr: RANDOM}]",
				"[{cidr: RANDOM, hostPrefix: 20}]", "[{cidr: RANDOM, hostPrefix: 24}, {cidr: RANDOM, hostPrefix: 24}]", "[{cidr: 10.60.0.0/16, hostPrefix: 24}, {cidr: 10.61.0.0/16, hostPrefix: 23}]",
				"[{cidr: 10.60.0.0/16, hostPrefix: 0, hostSubnetLength: 8}]", "[{cidr: 10.60.0.0/16, hostPrefix: 22, hostSubnetLength: 8}]", "[{cidr: 10.60.0.0/16, hostSubnetLength: 20}]",
				"[{cidr: 10.60.0.0/16, hostSubnetLength: -1}]", "[{cidr: 10.60.0.0/16, hostPrefix: -1}]", "[{cidr: 10.60.0.0/16, hostPrefix: 32}]", "[{cidr: 10.60.0.0/16, hostPrefix: '24'}]",
				"[{cidr: 10.60.0.0/16, hostPrefix: 024}]", "[{cidr: 192.168.0.0/16, hostPrefix: 24}]", "[{cidr: 100.88.0.0/16, hostPrefix: 24}]", "[{cidr: 10.0.0.0/14, hostPrefix: 23}]", "[{hostPrefix: 23}]"),
				"clusterNetworks: [{cidr: RANDOM, hostSubnetLength: 9}]"),
		},
		{
			indent: indent, usual: orAbsent("serviceNetwork: [172.30.0.0/16]", "serviceCIDR: 172.28.0.0/16"),
			odd: append(with("serviceNetwork: ", "[]\nserviceCIDR: RANDOM", "[172.29.0.0/16]\nserviceCIDR: junk", "[RANDOM]", "172.29.0.0/16", "[{cidr: 172.29.0.0/16}]", "[172.29.0.0/16, 172.28.0.0/16]",
				"[10.64.0.0/11]", "[10.64.0.0/12]", "[172.29.0.1/16]", "[169.254.0.0/16]", "[172.30.0.0/16, 'fd02::/112']"), "serviceCIDR: RANDOM"),
		},
		{
			indent: indent, usual: orAbsent(join("10.99.0.0/16")...),
			odd: append(join("RANDOM", "192.168.0.0/16", "172.30.0.0/16", "10.99.0.0/22", "10.99.0.0/23", "10.99.0.1/16", "100.88.0.0/16", "0.0.0.0/16", "'fd98::/64'", "junk", "''"),
				with("ovnKubernetesConfig: ", "{}", "{ipv4: {}}", "{ipv4: junk}", "{mtu: 1400}", "junk")...),
		},
		{indent: indent, usual: orAbsent(), odd: with("clusterNetworkMTU: ", "0", "1400", "junk")},
	}
}
