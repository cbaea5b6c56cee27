package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const (
	sampleSecret  = `{"auths":{"fake":{"auth":"aWQ6cGFzcwo="}}}`
	sampleCompute = "compute:\n- hyperthreading: Enabled\n  name: worker\n  replicas: 0\n"
)

// seeder returns a function that creates directories with an existing state file, so that each case does not generate
// new keys.
func seeder(t *testing.T, tool installer) func(*testing.T, string) string {
	first := dirWith(t, "install-config.yaml", sample(t))
	tool.create(t, "manifests", first, 0)
	return func(t *testing.T, config string) string {
		return dirWith(t, "install-config.yaml", config, stateFile, read(t, first, stateFile))
	}
}

func machines(cidr string) []string {
	return []string{"networking:\n", "networking:\n  machineNetwork:\n  - cidr: " + cidr + "\n"}
}

func TestAcceptedConfigs(t *testing.T) {
	edit := func(edits ...string) string { return sample(t, edits...) }
	cases := []struct{ name, config, understood, warning string }{
		{"defaults", edit(), "cidr: 10.0.0.0/16", ""},
		{"BOM and CRLF", "\ufeff" + strings.ReplaceAll(edit(), "\n", "\r\n"), "baseDomain: local", ""},
		{"two documents", "---\n" + edit() + "\n---\nbaseDomain: other\n", "baseDomain: local", ""},
		{"key in the wrong case", edit("baseDomain", "basedomain"), "baseDomain: local", ""},
		{"unknown key", edit("replicas: 0", "replica: 0"), "name: worker\n      platform: {}\n      replicas: 3", `unknown field "replica"`},
		{"smart quotes round the key", edit("'ssh-", "‘ssh-", "services'", "services’"), "‘ssh-", ""},
		{"key then junk", edit("'ssh-", "|\n  ssh-", "services'", "services\n  junk"), "junk", ""},
		{"no compute", edit(sampleCompute, ""), "name: worker", ""},
		{"Docker's network", edit(machines("172.17.0.0/24")...), "172.17.0.0/24", "Docker Bridge"},
		{"trailing dot", edit("baseDomain: local", "baseDomain: local."), "baseDomain: local.", ""},
		{"dotted name", edit("name: openshift", "name: okd.lab"), "name: okd.lab", ""},
		{"numeric name", edit("name: openshift", "name: 417"), `name: "417"`, ""},
		{"another network type", edit("OVNKubernetes", "Calico"), "networkType: Calico", ""},
		{"auth that is no base64", edit("aWQ6cGFzcwo=", "bar"), `pullSecret: ""`, ""},
		{"proxy", edit("platform:", "proxy:\n  httpProxy: http://proxy.rig.test:3128\nplatform:"), "httpProxy: http://proxy.rig.test:3128", ""},
		{"mirror", edit("platform:", "imageDigestSources:\n- source: registry.rig.test/a\n  mirrors: [mirror.rig.test:5000/a]\nplatform:"), "mirror.rig.test:5000/a", ""},
		{"capabilities", edit("platform:", "capabilities:\n  baselineCapabilitySet: vCurrent\nplatform:"), "vCurrent", ""},
	}
	onBoth(t, func(t *testing.T, tool installer) {
		seeded := seeder(t, tool)
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				dir := seeded(t, c.config)
				wantText(t, tool.create(t, "manifests", dir, 0).stderr, c.warning)
				wantText(t, read(t, dir, "manifests/cluster-config.yaml"), c.understood)
			})
		}
	})
}

// withNetworking is the sample with another networking section.
func withNetworking(t *testing.T, networking string) string {
	before, rest, _ := strings.Cut(sample(t), "networking:")
	_, after, _ := strings.Cut(rest, "platform:")
	return before + "networking: " + networking + "\nplatform:" + after
}

const oldNetworkKeys = "{type: Calico, machineCIDR: 192.168.55.0/24, serviceCIDR: 172.28.0.0/16, clusterNetworks: [{cidr: 10.60.0.0/16, hostSubnetLength: 7}]}"

func TestOldNetworkKeysAreConverted(t *testing.T) {
	onBoth(t, func(t *testing.T, tool installer) {
		dir := dirWith(t, "install-config.yaml", withNetworking(t, oldNetworkKeys))
		tool.create(t, "manifests", dir, 0)
		wantText(t, read(t, dir, "manifests/cluster-network-02-config.yml"),
			"- cidr: 10.60.0.0/16\n    hostPrefix: 25\n  externalIP", "networkType: Calico", "serviceNetwork:\n  - 172.28.0.0/16")
		wantText(t, read(t, dir, "manifests/cluster-config.yaml"), "machineNetwork:\n      - cidr: 192.168.55.0/24", "machineCIDR: 192.168.55.0/24")
	})
}

func TestRefusedConfigs(t *testing.T) {
	edit := func(edits ...string) string { return sample(t, edits...) }
	cases := []struct{ name, config, cause string }{
		{"tab", edit("  name: openshift", "\tname: openshift"), "line 12"},
		{"non-breaking space", edit("  name: openshift", "\u00a0\u00a0name: openshift"), `metadata.name: Invalid value: ""`},
		{"repeated key", edit("platform:", "baseDomain: again\nplatform:"), `key "baseDomain" already set`},
		{"upper-case name", edit("name: openshift", "name: OKD"), "lowercase RFC 1123"},
		{"upper-case domain", edit("local", "Local"), "baseDomain: Invalid value"},
		{"quoted number", edit("replicas: 3", `replicas: "3"`), "cannot unmarshal string"},
		{"compute as a map", edit("- hyperthreading", "  hyperthreading"), "cannot unmarshal object"},
		{"keys as a list", edit("sshKey: ", "sshKey:\n- "), "cannot unmarshal array"},
		{"platform as a word", edit("platform:\n  none: {}", "platform: none"), "cannot unmarshal string"},
		{"bare none", edit("none: {}", "none:"), "must specify one of the platforms"},
		{"no apiVersion", edit("apiVersion: v1\n", ""), "apiVersion"},
		{"empty", "", "apiVersion"},
		{"overlap with the default", edit("10.128.0.0/14", "10.0.0.0/14"), "must not overlap"},
		{"host bits", edit(machines("10.1.0.1/24")...), "expecting 10.1.0.0/24"},
		{"host prefix", edit("hostPrefix: 23", "hostPrefix: 12"), "must not be larger"},
		{"OpenShiftSDN", edit("OVNKubernetes", "OpenShiftSDN"), "please use OVNKubernetes"},
		{"OpenShiftSDN under the old key", withNetworking(t, "{type: openshiftsdn}"), "please use OVNKubernetes"},
		{"unknown apiVersion", edit("apiVersion: v1", "apiVersion: v2"), "cannot upconvert from version v2"},
		{"empty secret", edit(sampleSecret, ""), "unexpected end of JSON input"},
		{"no auths", edit(sampleSecret, `{"auths":{}}`), "auths required"},
		{"no auth", edit(sampleSecret, `{"auths":{"fake":{}}}`), "either auth or credsStore"},
		{"a broken secret is printed", edit(`="}}}`, `="}...}}`), `{\"auths\":{\"fake\":{\"auth\":\"aWQ6cGFzcwo=\"}...}}`},
		{"secret as a map", edit("'"+sampleSecret+"'", sampleSecret), "cannot unmarshal object"},
		{"placeholder key", edit("AAAAC3", "AAAA..."), "no key found"},
		{"no control plane", edit("replicas: 3", "replicas: 0"), "must be positive"},
		{"hyperthreading", edit("Enabled", "enabled"), `"Disabled", "Enabled"`},
		{"pool name", edit("name: worker", "name: compute"), `"worker", "edge"`},
		{"https proxy for http", edit("platform:", "proxy:\n  httpProxy: https://proxy.rig.test\nplatform:"), "proxy.httpProxy"},
		{"trust bundle", edit("platform:", "additionalTrustBundle: junk\nplatform:"), "invalid block"},
		{"wildcard in noProxy", edit() + "\nproxy: {httpProxy: 'http://proxy.rig.test', noProxy: '*.rig.test'}", "without wildcard characters"},
		{"proxy in the pod network", edit() + "\nproxy: {httpProxy: 'http://10.128.0.9'}", "part of the cluster networks"},
		{"mirror with a scheme", edit() + "\nimageDigestSources: [{source: rig.test/a, mirrors: ['https://rig.test/b']}]", "mirrors[0]: Invalid value"},
		{"source with a tag", edit() + "\nimageContentSources: [{source: 'rig.test/a:1'}]", "must be repository--not reference"},
		{"no baseline", edit() + "\ncapabilities: {}", `baselineCapabilitySet: Unsupported value: ""`},
		{"no Ingress", edit() + "\ncapabilities: {baselineCapabilitySet: None}", "the Ingress capability is required"},
		{"marketplace alone", edit() + "\ncapabilities: {baselineCapabilitySet: v4.11}", "requires the OperatorLifecycleManager capability"},
		{"gates without their set", edit() + "\nfeatureGates: [A=true]", "only be used with the CustomNoUpgrade"},
		{"gate without a value", edit() + "\nfeatureSet: CustomNoUpgrade\nfeatureGates: [A]", "must match the format"},
		{"join subnet over the pods", withNetworking(t, "{ovnKubernetesConfig: {ipv4: {internalJoinSubnet: 10.128.0.0/16}}}"), "must not overlap with cluster"},
		{"two causes", edit("replicas: 3", "replicas: 0", "local", "Local"), "file: [baseDomain"},
	}
	onBoth(t, func(t *testing.T, tool installer) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				dir := dirWith(t, "install-config.yaml", c.config)
				wantText(t, tool.create(t, "manifests", dir, 3).stderr, "level=error msg=", c.cause)
				if got := tree(t, dir); !slices.Equal(got, []string{".openshift_install.log", "install-config.yaml"}) {
					t.Errorf("left %v", got)
				}
			})
		}
	})
}

func TestTopology(t *testing.T) {
	const many, one = "HighlyAvailable", "SingleReplica"
	cases := []struct {
		masters, workers int
		want             topology
	}{
		{3, 0, topology{true, many, many, "Workers"}},
		{3, 1, topology{false, many, one, "Workers"}},
		{3, 2, topology{false, many, many, "Workers"}},
		{1, 0, topology{true, one, one, "ControlPlane"}},
		{1, 2, topology{false, one, many, "ControlPlane"}},
		{2, 0, topology{true, one, one, "ControlPlane"}},
		{4, 0, topology{true, many, many, "Workers"}},
	}
	onBoth(t, func(t *testing.T, tool installer) {
		seeded := seeder(t, tool)
		for _, c := range cases {
			t.Run(fmt.Sprintf("%d+%d", c.masters, c.workers), func(t *testing.T) {
				dir := seeded(t, sample(t, "replicas: 3", fmt.Sprint("replicas: ", c.masters), "replicas: 0", fmt.Sprint("replicas: ", c.workers)))
				tool.create(t, "manifests", dir, 0)
				wantText(t, read(t, dir, "manifests/cluster-scheduler-02-config.yml"), fmt.Sprint("mastersSchedulable: ", c.want.MastersSchedulable))
				wantText(t, read(t, dir, "manifests/cluster-infrastructure-02-config.yml"),
					"controlPlaneTopology: "+c.want.ControlPlane, "infrastructureTopology: "+c.want.Infrastructure)
				wantText(t, read(t, dir, "manifests/cluster-ingress-02-config.yml"), "defaultPlacement: "+c.want.RouterPlacement)
			})
		}
	})
}
