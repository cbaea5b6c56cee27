package installconfig

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/upikit/upikit/internal/testenv"
)

const (
	key      = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAILWXE1QD3i2VMuwN29og9SUsLTVqL8O+sBIV7BRw1xoo me@home"
	fipsKey  = "ecdsa-sha2-nistp256 AAAAE2VjZHNhLXNoYTItbmlzdHAyNTYAAAAIbmlzdHAyNTYAAABBBF9r1K59fR0I6zb8XDQVWFU7sNIrqT588Sc05DFQgsG1Uen1YkjY6Eo3eSD/wGVmUfyz1+jO48P4F7sXpnMRwyM= me@work"
	keyLine  = "sshKey: '" + key + "'\n"
	authLine = "pullSecret: '" + PlaceholderPullSecret + "'\n"
	networks = "networking:\n  networkType: OVNKubernetes\n  clusterNetwork: [{cidr: 10.128.0.0/14, hostPrefix: 23}]\n  serviceNetwork: [172.30.0.0/16]\n"
	clean    = "apiVersion: v1\nbaseDomain: lab.internal\nmetadata: {name: okd}\n" +
		"controlPlane: {name: master, replicas: 3, hyperthreading: Enabled}\ncompute: [{name: worker, replicas: 0}]\n" +
		"platform: {none: {}}\n" + networks + authLine + keyLine
	extras = "proxy: {httpProxy: 'http://me:p%40ssword@proxy.example:3128', noProxy: 'a.example, b.example'}\nfips: 'no'\n" +
		"imageDigestSources: [{source: quay.io/okd, mirrors: [mirror.example/okd]}]\nlaterKey: {text: 'yes', flag: yes}\n"
)

func edit(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

// sameAsClean returns files that have the same meaning as the file clean.
func sameAsClean() map[string]string {
	return map[string]string{
		"starter":          string(Starter(3, []string{key})),
		"Windows":          "\ufeff" + edit("\n", " \r\n"),
		"web page":         edit("  ", "\u00a0\u00a0", "'{", "‘{", "}'", "}’", `"`, "”", "'ssh", "“ssh", "home'", "home”"),
		"letter case":      edit("baseDomain: lab.internal", "basedomain: Lab.Internal.", "okd", "OKD", "Enabled", "enabled", "OVNK", "ovnk", "cidr", "CIDR"),
		"quoted numbers":   edit("s: 3", `s: "3"`, "23}", "'23'}"),
		"bare none":        edit("{none: {}}", "\n  none:"),
		"platform word":    edit("{none: {}}", "none"),
		"no lists":         edit("[{name: worker, replicas: 0}]", "{name: compute}", "[{cidr: 10.128.0.0/14, hostPrefix: 23}]", "10.128.0.0/14", "[172.30.0.0/16]", "172.30.0.0/16"),
		"defaults":         "baseDomain: lab.internal\nmetadata: {name: okd}\npullSecret: ''\n" + keyLine,
		"secret as map":    edit(authLine, "pullSecret:\n  auths:\n    fake: {auth: aWQ6cGFzcwo=}\n"),
		"secret wrapped":   edit("aWQ6", "aWQ6\n  "),
		"key list":         edit(keyLine, "sshKey: ['"+key+"', 'ssh-ed25519 AAAA...']"),
		"key quoted block": edit(keyLine, "sshKey: |\n  '"+key+"'\n  \""+key+"\"\n"),
		"keys folded":      edit(keyLine, "sshKey: "+key+"\n  "+key),
		"code fence":       "```yaml\n" + clean + "```\n",
		"full width":       edit("okd", "ｏｋｄ", "s: 3", "s: ３", "baseDomain: lab.", "ｂａｓｅDomain：lab。"),
		"blog dashes":      edit(" [172.30.0.0/16]", "\n  – 172.30.0.0/16"),
		"key path":         edit(key, "id.pub"),
	}
}

func installerCopy(t *testing.T, text string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "id.pub"), []byte(key+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	config, findings := Parse(filepath.Join(dir, "install-config.yaml"), []byte(text))
	if config == nil {
		t.Fatal(findings)
	}
	data, err := config.ForInstaller(Overrides{MachineNetwork: netip.MustParsePrefix("192.168.100.0/24"), SSHKeys: []string{key + "2"}})
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEquivalentFilesProduceTheSameCopy(t *testing.T) {
	want := installerCopy(t, clean)
	for name, text := range sameAsClean() {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, installerCopy(t, text)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestContentOfTheCopy(t *testing.T) {
	got := installerCopy(t, edit("name: okd", "name: 007")+extras)
	for _, want := range []string{`name: "007"`, "cidr: 192.168.100.0/24", "fips: false", `text: "yes"`, "flag: true", "mirror.example/okd",
		"noProxy: a.example,b.example,.007.lab.internal,192.168.100.0/24", key + "\n  " + key + "2", "replicas: 0", "- 172.30.0.0/16"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}

func TestFIPSCopyHasOnlyKeysThatWork(t *testing.T) {
	config, _ := Parse("f", []byte(edit(keyLine, "sshKey: ["+key+", "+fipsKey+"]\nfips: 'yes'")))
	if config == nil || !slices.Equal(config.SSHKeys, []string{fipsKey}) {
		t.Errorf("got %+v", config)
	}
}

func TestFIPSFindings(t *testing.T) {
	for text, want := range map[string]string{
		clean: "error: sshKey: in FIPS mode, nodes accept only RSA and ECDSA keys, not ssh-ed25519",
		edit(keyLine, "sshKey: ["+key+", "+fipsKey+"]\n"): "warning [ignored-input]: sshKey: in FIPS mode",
	} {
		_, findings := Parse("f", []byte(text+"fips: true"))
		if len(findings) != 2 || !strings.Contains(findings[0].String(), want) ||
			!strings.Contains(findings[1].String(), "warning [fips-installer]: fips: this setting requires a FIPS build") {
			t.Errorf("want %q and a warning about the installer, got %v", want, findings)
		}
	}
}

func TestOSImageStream(t *testing.T) {
	config, findings := Parse("f", []byte(clean+"osImageStream: rhel-9\n"))
	if len(findings) > 0 || config.OSImageStream != "rhel-9" {
		t.Errorf("got %+v, %v", config, findings)
	}
	if got := installerCopy(t, clean+"osimagestream: RHEL-9\n"); !strings.Contains(got, "osImageStream: rhel-9\n") {
		t.Errorf("the copy is\n%s", got)
	}
}

func TestFindings(t *testing.T) {
	machine := func(cidr string) string { return edit("networking:\n", "networking:\n  machineNetwork: "+cidr+"\n") }
	for _, c := range []struct{ text, want string }{
		{"# nothing\n", "f:1:1: error: the file is empty"},
		{edit("{name: okd}", "{}"), "f:3:1: error: metadata.name: metadata.name is missing"},
		{edit("okd", "my_okd"), "f:3:18: error: metadata.name: \"my_okd\" contains an underscore"},
		{edit("lab.internal", "cluster.local"), "error: baseDomain: cluster.local"},
		{edit("lab.internal", "local"), "warning [base-domain]: baseDomain: .local is reserved for mDNS"},
		{edit("lab.internal", "lab1"), "warning [base-domain]: baseDomain: the last part of the domain"},
		{clean + "basedomain: x\n", "error: baseDomain: the key is repeated"},
		{edit("replicas: 0", "replica: 0"), "Did you mean replicas?"},
		{edit("replicas: 0", "replicas: -1"), "error: compute[0].replicas"},
		{edit("replicas: 3", "replicas: 0"), "needs at least one control-plane node"},
		{edit("replicas: 3", "replicas: 2"), "warning [control-plane-size]: controlPlane.replicas"},
		{edit("replicas: 3", "architecture: arm64"), "error: controlPlane.architecture"},
		{edit("replicas: 0", "architecture: x86_64"), `warning [repaired-input]: compute[0].architecture: "x86_64" is read as "amd64"`},
		{edit("none", "aws"), "error: platform.aws"},
		{edit("OVNKubernetes", "OpenShiftSDN"), "error: networking.networkType"},
		{edit("23}", "12}"), "error: networking.clusterNetwork[0].hostPrefix"},
		{machine("192.168.100.1/24"), "Change it to 192.168.100.0/24."},
		{machine("10.128.1.0/24"), "overlaps the pod network"},
		{machine("100.64.0.0/24"), "OVN's join switch subnet"},
		{machine("192.0.2.0/25"), "reserved for documentation"},
		{machine("172.17.0.0/24"), "warning [network-overlap]: networking.machineNetwork[0]"},
		{edit("aWQ6cGFzcwo=", "bar"), "not user:password in base64"},
		{edit("aWQ6cGFzcwo=", "SECRET..."), "the pull secret is incomplete"},
		{edit(`aWQ6cGFzcwo="}`, "SECRET"), "not JSON"},
		{edit(key, "-----BEGIN OPENSSH PRIVATE KEY----- SECRET"), "a private key"},
		{edit(key, key[:50]), "cut off"},
		{edit(keyLine, "sshKey: |\n  "+key+"\n  SECRET\n"), "line 2 of the keys"},
		{edit("lab.internal", "bWU6U0VDUkVUMQ=="), "error: baseDomain: the value is not a valid DNS name"},
		{edit("baseDomain: lab.internal\n", ""), "error: baseDomain: baseDomain is missing"},
		{edit("172.30.0.0/16", "10.130.0.0/16"), "overlaps the pod network"},
		{edit(key, "absent.pub"), "no such file"},
		{clean + "proxy: {httpProxy: 'https://me:SECRET@proxy'}", "error: proxy.httpProxy"},
	} {
		wantOneFinding(t, c.text, c.want)
	}
}

// wantOneFinding checks that a file has exactly one finding, which contains want and not the word SECRET.
func wantOneFinding(t *testing.T, text, want string) {
	t.Helper()
	config, findings := Parse("f", []byte(text))
	if len(findings) != 1 {
		t.Errorf("want only %q, got %v", want, findings)
		return
	}
	f := findings[0]
	got := f.String() + " " + f.Remedy
	if !strings.Contains(got, want) || strings.Contains(got, "SECRET") || f.Column == 0 || f.Remedy == "" || (config == nil) != (f.Severity == "error") {
		t.Errorf("want %q, got %q", want, got)
	}
}

func TestInspectReportsEveryErrorAndProducesNoCopy(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte(edit("okd", "a_b", "none", "aws", key, "junk")), 0o600); err != nil {
		t.Fatal(err)
	}
	config, findings := Inspect(path)
	if _, err := config.ForInstaller(Overrides{}); err == nil || len(findings) != 3 {
		t.Errorf("error %v, findings %v", err, findings)
	}
}

func TestSecrets(t *testing.T) {
	const auth = "bWU6aHVudGVyMjI="
	config, _ := Parse("f", []byte(edit("aWQ6cGFzcwo=", auth)+extras))
	encoded, _ := json.Marshal(config)
	shown := fmt.Sprintf("%+v %#v %s", config, *config, encoded)
	for _, secret := range []string{config.PullSecret(), auth, "hunter22", "p%40ssword", "p@ssword"} {
		if !slices.Contains(config.Secrets(), secret) || strings.Contains(shown, secret) {
			t.Errorf("%q is missing from Secrets, or appears in the printed config", secret)
		}
	}
}

func TestRealInstallerAcceptsEveryCopy(t *testing.T) {
	installer := testenv.Optional(t, "UPIKIT_RIG_INSTALLER")
	manual, err := os.ReadFile("../testdata/install-config.yaml")
	if err != nil {
		t.Fatal(err)
	}
	forms := sameAsClean()
	forms["manual"] = string(manual)
	forms["extras"] = edit("okd", "417") + extras
	forms["single"] = string(Starter(1, nil))
	for name, text := range forms {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, "install-config.yaml"), []byte(installerCopy(t, text)), 0o600); err != nil {
				t.Fatal(err)
			}
			if out, err := exec.CommandContext(t.Context(), installer, "create", "manifests", "--dir", dir).CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}
