package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/upikit/upikit/internal/testenv"
)

// TestFullPackages installs the .deb in a separate root directory, and runs the acceptance test with that upikit.
func TestFullPackages(t *testing.T) {
	if outsideRig() {
		testenv.Program(t, "libvirtd")
		dir := t.TempDir()
		t.Setenv("DIR", dir)
		run(t, "../hack/dist.sh", filepath.Join(dir, "dist"))
		checkDist(t)
		shell(t, `mkdir -p "$DIR/root/var/lib/dpkg"; PATH=$PATH:/usr/sbin:/sbin dpkg --force-not-root --root "$DIR/root" --log /dev/null --install "$DIR"/dist/*_amd64.deb`)
		checkInstalled(t)
		t.Setenv("UPIKIT_RIG_BINARY", filepath.Join(dir, "root/usr/bin/upikit"))
		t.Setenv("UPIKIT_TEST_ACCEPTANCE", filepath.Join(dir, "acceptance"))
		shell(t, `CGO_ENABLED=0 go build -trimpath -o "$UPIKIT_TEST_ACCEPTANCE" ../acceptance`)
	}
	if !inRig(t) {
		return
	}
	run(t, "bash", "-c", `cmp "$(command -v upikit)" "$UPIKIT_RIG_BINARY"`)
	// The rig's API advertises the OAuth server only on masters that have this file.
	shell(t, `echo '{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig,
		metadata: {name: 99-login, labels: {machineconfiguration.openshift.io/role: master}},
		spec: {config: {ignition: {version: 3.2.0}, storage: {files: [{path: /etc/rig-login}]}}}}' | tr '\t' ' ' >login.yaml
		printf '%s\n' 'manifests: [login.yaml]' 'users: [tester]' >>lab.yaml`)
	run(t, os.Getenv("UPIKIT_TEST_ACCEPTANCE"))
	report := run(t, "cat", "okd-report.md")
	t.Log(report)
	contains(t, report, "run: passed", "3 master", "2 worker", "wait-bootstrap", "kubeadmin", "user 1", "memory-restore")
	notContains(t, report, "unknown\n", "not run", "openshift.local", "192.168")
	contains(t, shell(t, `tar -xzOf okd-logs/bootstrap.tar.gz --wildcards '*/bootstrap/journal.log'`), "bootkube.service complete")
	for _, moment := range []string{"installed", "restarted"} {
		contains(t, run(t, "tar", "-tzf", "okd-logs/"+moment+".tar.gz"), "compute1/serial.log", "compute1/journal.log", "control0/journal.log")
	}
	checkNothingLeft(t)
}

func checkDist(t *testing.T) {
	if checked := shell(t, `cd "$DIR/dist"; sha256sum --check SHA256SUMS`); strings.Count(checked, "OK") != 6 {
		t.Errorf("want two binaries and four packages:\n%s", checked)
	}
	for _, arch := range []string{"amd64", "arm64"} {
		t.Setenv("ARCH", arch)
		contains(t, shell(t, `go version -m "$DIR"/dist/*_linux_$ARCH`), "GOARCH="+arch, "CGO_ENABLED=0", "vcs.revision=")
		shell(t, `dpkg-deb --fsys-tarfile "$DIR"/dist/*_$ARCH.deb | tar -xO ./usr/bin/upikit | cmp - "$DIR"/dist/*_linux_$ARCH`)
		wants := shell(t, `dpkg-deb --field "$DIR"/dist/*_$ARCH.deb Recommends`)
		contains(t, wants, "libnss3-tools")
		for _, name := range []string{"libvirt", "ovmf", "swtpm"} {
			if strings.Contains(wants, name) != (arch == "amd64") {
				t.Errorf("the package for %s recommends %s", arch, wants)
			}
		}
	}
}

func checkInstalled(t *testing.T) {
	shell(t, `cd "$DIR/root/usr"; test -f lib/systemd/system/upikit@.service; zgrep -q -e --until share/man/man1/upikit-up.1.gz
		for file in share/{bash-completion/completions/upikit,zsh/vendor-completions/_upikit,fish/vendor_completions.d/upikit.fish}; do grep -q __complete "$file"; done`)
	if odd := shell(t, `find "$DIR/root/usr" ! -perm -o=r -o -perm -o=w`); odd != "" {
		t.Errorf("others cannot read, or can write:\n%s", odd)
	}
}

// TestFullGoInstall runs an install with a upikit built from a clone, which contains only committed files.
func TestFullGoInstall(t *testing.T) {
	if outsideRig() {
		testenv.Program(t, "libvirtd")
		t.Setenv("GOBIN", t.TempDir())
		t.Setenv("UPIKIT_RIG_BINARY", filepath.Join(os.Getenv("GOBIN"), "upikit"))
		shell(t, `git clone --quiet "file://$(git rev-parse --show-toplevel)" "$GOBIN/clone"; cd "$GOBIN/clone"; go install -buildvcs=auto ./cmd/upikit`)
		contains(t, run(t, os.Getenv("UPIKIT_RIG_BINARY"), "version"), "commit "+run(t, "git", "rev-parse", "HEAD")[:12]+",")
	}
	if !inRig(t) {
		return
	}
	up(t)
	checkReady(t, fiveNodes...)
	run(t, "upikit", "destroy", "--yes")
	checkNothingLeft(t)
}

// TestPackagedUnit follows docs/install.md under real systemd.
func TestPackagedUnit(t *testing.T) {
	if outsideRig() {
		unit, err := filepath.Abs("../packaging/upikit@.service")
		if err != nil {
			t.Fatal(err)
		}
		t.Setenv("UPIKIT_TEST_UNIT", unit)
	}
	if !underSystemd(t) {
		return
	}
	shell(t, `install -D "$(command -v upikit)" /usr/local/bin/upikit
		sed s,/usr/bin/,/usr/local/bin/, "$UPIKIT_TEST_UNIT" >/etc/systemd/system/upikit@.service
		install -D -m 600 -t /etc/upikit/lab install-config.yaml lab.yaml`)
	onSystemd(t, `ip link add lab type bridge; ip addr add 192.168.100.1/24 dev lab; ip link set lab up
		cd /etc/upikit/lab; upikit render --out ign; systemctl enable --now upikit@lab`)
	eventuallyOnSystemd(t, "curl -fsS http://"+services+":81/master.ign; dig +short +time=1 +tries=1 @"+services+" api.openshift.local | grep -x "+services)
	contains(t, onSystemd(t, "cat /proc/$(systemctl show --value -p MainPID upikit@lab)/status"), "Uid:\t65534\t65534", "CapEff:\t0000000000000000")
	if complaints := onSystemd(t, "systemd-analyze verify --man=no upikit@lab.service 2>&1"); complaints != "" {
		t.Errorf("systemd-analyze verify: %s", complaints)
	}

	t.Log("a broken file fails the unit, instead of restarting it forever")
	onSystemd(t, "echo 'metadata: [' >/etc/upikit/lab/install-config.yaml; systemctl restart upikit@lab")
	eventuallyOnSystemd(t, "systemctl is-failed upikit@lab")
}
