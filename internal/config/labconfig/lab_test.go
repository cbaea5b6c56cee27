package labconfig

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/config/sizing"
	"github.com/upikit/upikit/report"
)

func load(t *testing.T, text string) (*Lab, []report.Finding) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "lab.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestEveryKey(t *testing.T) {
	got, findings := load(t, `apiVersion: upikit/v1
release: ocp:4.19.3
releaseURL: https://mirror.example/okd
installer: ./lab.yaml
image: https://mirror.example/os.qcow2
boot: image
Libvirt: {uri: "qemu+ssh://box/system", pool: fast, emulate: "yes"}
network: {subnet: 10.9.0.0/24, services: 10.9.0.9, upstreamDNS: 10.0.0.1, mtu: "1400"}
bootstrap: {memory: 256Mi, disk: 1.5G}
controlPlane: {memory: 16 GiB, schedulable: false, butane: lab.yaml}
workers: {count: 0, cpus: 3, memory: 8gb}
nodes: {Compute1: {address: 10.9.0.50, extraDisks: [1Ti, 100M]}}
manifests: [.]
autostart: yes
storage: off
registry: true
users: [dev, {name: Ann, passwordFile: lab.yaml, admin: true}]
apply: .
hooks: [/bin/true, {after: network, run: /bin/true}]
csr: manual`)
	want := &Lab{
		Path: got.Path, Dir: filepath.Dir(got.Path), Release: "ocp:4.19.3", ReleaseURL: "https://mirror.example/okd", Installer: got.Path, Image: "https://mirror.example/os.qcow2",
		Libvirt:   Libvirt{"qemu+ssh://box/system", "fast", true},
		Boot:      "image",
		Autostart: true, Hooks: []Hook{{"addons", "/bin/true"}, {"network", "/bin/true"}},
		Addons: Addons{NoStorage: true, Users: []User{{Name: "dev"}, {"Ann", got.Path, true}}, Apply: []ApplyEntry{{Path: filepath.Dir(got.Path)}}},
		Network: Network{
			Subnet:      netip.MustParsePrefix("10.9.0.0/24"),
			Services:    netip.MustParseAddr("10.9.0.9"),
			UpstreamDNS: []netip.AddrPort{netip.MustParseAddrPort("10.0.0.1:53")},
			MTU:         1400,
		},
		Manifests: []string{filepath.Dir(got.Path)}, CSR: "manual", WorkerCount: new(0), Schedulable: new(false),
		Bootstrap: Machine{MemoryMiB: 256, DiskGiB: 2}, ControlPlane: Machine{MemoryMiB: 16384, Butane: []string{got.Path}}, Workers: Machine{CPUs: 3, MemoryMiB: 8192},
		Nodes: []Node{{Name: "compute1", Address: netip.MustParseAddr("10.9.0.50"), Machine: Machine{Hardware: Hardware{ExtraDisksGiB: []int{1024, 1}}}}},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Lab{}), cmpopts.EquateComparable(netip.Addr{}, netip.Prefix{}, netip.AddrPort{})); diff != "" || len(findings) > 0 {
		t.Error(findings, diff)
	}
}

func TestEveryChannelIsAValidRelease(t *testing.T) {
	for _, channel := range []string{"stable", "ocp:stable", "ocp:stable-5.0", "ocp:fast-4.19", "ocp:latest", "ocp:candidate"} {
		path := filepath.Join(t.TempDir(), "lab.yaml")
		if err := os.WriteFile(path, Starter(channel, sizing.Standard(3, 2)), 0o600); err != nil {
			t.Fatal(err)
		}
		if lab, findings := Load(path); lab.Release != channel || len(findings) > 0 {
			t.Errorf("%s: got %q, %v", channel, lab.Release, findings)
		}
	}
}

func TestSuggestedReleasesAreTheSharedExamples(t *testing.T) {
	_, findings := load(t, "release: 4")
	if len(findings) != 1 {
		t.Fatal(findings)
	}
	for _, example := range []string{release.Example, release.ExampleSeries, release.ExampleOCP} {
		for _, text := range []string{findings[0].Remedy, string(Starter("", sizing.Standard(3, 2)))} {
			if !strings.Contains(text, example) {
				t.Errorf("%s is missing from %q", example, text)
			}
		}
		if lab, findings := load(t, "release: "+example); lab.Release != example || len(findings) > 0 {
			t.Errorf("%s: got %q, %v", example, lab.Release, findings)
		}
	}
}

func TestAVersionKeepsItsFinalZero(t *testing.T) {
	for _, written := range []string{"4.20", `"4.20"`, "4.20 # a comment"} {
		if lab, findings := load(t, "release: "+written); lab.Release != "4.20" || len(findings) > 0 {
			t.Errorf("%s: got %q, %v", written, lab.Release, findings)
		}
	}
}

func TestAllErrorsAreReportedInOneRun(t *testing.T) {
	cases := []struct{ line, want string }{
		{"apiVersion: upikit/v2", "not a supported apiVersion"},
		{"release: 4", `"4" is not a valid release name`},
		{"signatures: {stores: [lab.yaml]}", "is not a directory"},
		{"worker: {}", "Did you mean workers?"},
		{"users: ['a:b']", "is not a valid user name"},
		{"apply: [absent/]", "no such file"},
		{"hooks: [lab.yaml]", "not an executable file"},
		{"storage: 20Gi", "neither true nor false"},
		{"boot: pxe", "is not a supported value"},
		{"services: mine", "is not a supported value"},
		{"liveKernelArgs: ['a && shell']", "is not a valid kernel argument"},
		{"bootstrap: {memory: 16}", "has no unit"},
		{"controlPlane: {memory: 255Mi}", "outside the allowed range of 256Mi"},
		{"workers: 251", "from 0 to 250"},
		{"nodes: {control0: {butane: [absent.bu]}}", "no such file"},
		{"installer: .", "not a regular file"},
		{"image: ftp://host/x", "not an http"},
		{"network: {upstreamDNS: [dns.example]}", "not a valid DNS server"},
		{"libvirt: {pool: /var/lib}", "storage pool"},
		{"csr: never", "auto or manual"},
	}
	var text strings.Builder
	for _, c := range cases {
		text.WriteString(c.line + "\n")
	}
	_, findings := load(t, text.String())
	if len(findings) != len(cases) {
		t.Fatal(findings)
	}
	for i, f := range findings {
		if f.Line != i+1 || f.Field == "" || f.Severity != report.SeverityError || !strings.Contains(f.Message+f.Remedy, cases[i].want) {
			t.Errorf("%s: got %v", cases[i].line, f)
		}
	}
}

func TestNodeBootErrors(t *testing.T) {
	for node, want := range map[string]string{
		"{mac: '01:00:5e:00:00:01'}":              "is not a valid unicast MAC address",
		"{external: true, device: 'sda; reboot'}": "is not a valid disk path",
		"{external: true, interface: 'a:b'}":      "is not a valid network interface name",
		"{external: true, boot: image}":           "cannot boot from upikit's image",
		"{external: true, memory: 8Gi}":           "does not apply to an external machine",
		"{device: /dev/sda}":                      "only applies to an external machine",
	} {
		path := filepath.Join(t.TempDir(), "lab.yaml")
		if err := os.WriteFile(path, []byte("nodes: {compute0: "+node+"}"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, findings := Load(path); len(findings) != 1 || !strings.Contains(findings[0].Message, want) {
			t.Errorf("%s: got %v, want %q", node, findings, want)
		}
	}
}

func TestUserAndHookErrors(t *testing.T) {
	for text, want := range map[string]string{
		"users: [dev, {name: dev}]":                    "listed twice",
		"users: [kubeadmin]":                           "is reserved for the user",
		"users: [{admin: true}]":                       "needs a name",
		"users: [{name: dev, password: hunter22}]":     "unknown key",
		"\nusers: [{name: a, passwordFile: lab.yaml}]": "1 to 72 bytes",
		"hooks: [{after: addon, run: /bin/true}]":      "not a supported value",
		"hooks: [{after: addons}]":                     "needs a program",
		"hooks: [/bin/true, /bin/true]":                "listed twice",
	} {
		if _, findings := load(t, text); len(findings) != 1 || !strings.Contains(findings[0].Message, want) {
			t.Errorf("%s: got %v, want %q", text, findings, want)
		}
	}
}
