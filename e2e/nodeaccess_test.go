package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/upikit/upikit/report"
)

// TestFullNodeAccess connects to a bootstrap node while `up` is running, long before there is an API.
func TestFullNodeAccess(t *testing.T) {
	if !inRig(t) {
		return
	}
	t.Setenv("SUDO_UID", "4242")
	t.Setenv("SUDO_GID", "4242")
	// The token matches no pattern, so upikit can redact it only by its exact value.
	token := strings.ToLower(rand.Text())
	auth := base64.StdEncoding.EncodeToString([]byte("openshift-release-dev+ocm_access_0f3a:" + token))
	pullSecret := fmt.Sprintf(`{"auths":{"registry.rig.test":{"auth":"%s","email":"owner@example.com"}}}`, auth)
	home, privateKey, publicKey := userWithKey(t)
	edit(t, "install-config.yaml", `{"auths":{"fake":{"auth":"aWQ6cGFzcwo="}}}`, pullSecret)
	edit(t, "install-config.yaml", "replicas: 3", "replicas: 1")
	shell(t, `sed -i "s|^sshKey:.*|sshKey: `+publicKey+`|" install-config.yaml`)
	start(t, "upikit", "up", "--workers", "0")
	eventually(t, "SSH on the bootstrap node", func() bool { return try(t, "upikit", "ssh", "bootstrap", "--", "true").status == 0 })

	password := decode[report.Credentials](t, run(t, "upikit", "credentials", "-o", "json")).Password
	planted := fmt.Sprintf("planted %s\nbare %s here\nlogin %s\n%s\x1b]0;title\x07\x1b[31mthe end\x1b[0m\n", pullSecret, token, password, privateKey)
	if err := os.WriteFile("planted", []byte(planted), 0o600); err != nil {
		t.Fatal(err)
	}
	shell(t, `upikit ssh bootstrap -- 'sudo tee -a /var/log/journal.log /dev/console >/dev/null' <planted`)
	eventually(t, "the planted lines", func() bool {
		return strings.Contains(run(t, "cat", "/var/log/libvirt/qemu/openshift-bootstrap-serial.log"), "the end")
	})
	keyLines := strings.Split(privateKey, "\n")
	secrets := append([]string{token, auth, password, "owner@example.com", "\x1b"}, keyLines[1:len(keyLines)-2]...)
	edit(t, "install-config.yaml", pullSecret, `{"auths":{"fake":{"auth":"aWQ6cGFzcwo="}}}`)

	t.Run("ssh", func(t *testing.T) {
		r := expect(t, 42, "upikit", "ssh", "bootstrap", "--", "id -un; sudo id -un >&2; exit 42")
		if r.stdout != "core\n" || r.stderr != "root\n" {
			t.Errorf("stdout is %q and stderr %q", r.stdout, r.stderr)
		}
		contains(t, expect(t, 2, "upikit", "ssh", "contrl0").stderr, "Did you mean control0?")
		typed := onTerminal(t, "stty rows 31 cols 97; upikit ssh bootstrap")
		typed("", "$ ")
		typed("stty size; exit 7\n", "31 97", "status 7, terminal restored")
	})
	t.Run("the user who ran sudo uses their own key", func(t *testing.T) {
		as := func(home string, args ...string) []string {
			return append(asUser(4242, "env", "-u", "SSH_AUTH_SOCK", "HOME="+home, "upikit", "--cluster", "openshift"), args...)
		}
		contains(t, run(t, as(home, "ssh", "bootstrap", "--", "hostname")...), "bootstrap.openshift.local")
		contains(t, expect(t, 4, as("/nonexistent", "ssh", "bootstrap", "--", "true")...).stderr, "sudo")
		contains(t, expect(t, 4, as(home, "gather")...).stderr, "sudo")
		if files := run(t, "ls", "-A", home+"/.ssh"); files != "id_ed25519" {
			t.Errorf("~/.ssh now contains %q", files)
		}
	})
	t.Run("console", func(t *testing.T) {
		typed := onTerminal(t, "upikit console bootstrap")
		typed("", "Ctrl-]")
		typed("echoed-by-the-guest\n", "echoed-by-the-guest")
		eventually(t, "the keys in the guest", func() bool { return strings.Contains(run(t, "upikit", "logs", "bootstrap"), "echoed-by-the-guest") })
		onTerminal(t, "upikit console bootstrap")("", "--force", "status 10, terminal restored")
		typed("\x1d", "status 0, terminal restored")
	})
	t.Run("logs", func(t *testing.T) {
		for _, flags := range [][]string{nil, {"--journal"}, {"--follow", "--timeout", "3s"}} {
			log := run(t, append([]string{"upikit", "logs", "bootstrap"}, flags...)...)
			contains(t, log, "Ignition", "bare [redacted] here", "the end")
			notContains(t, log, secrets...)
		}
		if log := run(t, "upikit", "logs", "bootstrap", "--unit", "sshd", "--tail", "1"); strings.Contains(log, "\n") || !strings.Contains(log, "Started sshd") {
			t.Errorf("one line of sshd's journal is %q", log)
		}
		if run(t, "upikit", "logs", "services") == "" {
			t.Error("the services' log is empty")
		}
	})
	t.Run("gather", func(t *testing.T) {
		read := gatherBundle(t, secrets...)
		contains(t, read("nodes/bootstrap/journal.log"), "bare [redacted] here")
		contains(t, read("nodes/bootstrap/serial.log"), "bare [redacted] here")
		contains(t, read("inputs/install-config.yaml"), "baseDomain: local", "replicas: 1")
		contains(t, read("libvirt/domains/bootstrap.xml"), "<name>openshift-bootstrap</name>")
		t.Log(read("index.txt"))
	})
}

// checkNodeAccess checks ssh, logs and gather on an installed 3+2 cluster that user 4242 created with sudo.
func checkNodeAccess(t *testing.T) {
	contains(t, run(t, "upikit", "ssh", "compute1", "--", "hostname"), "compute1.openshift.local")
	contains(t, run(t, "upikit", "logs", "control1", "--unit", "kubelet"), "Started kubelet")
	contains(t, expect(t, 4, "upikit", "logs", "bootstrap").stderr, "when the bootstrap node is removed")
	read := gatherBundle(t, decode[report.Credentials](t, run(t, "upikit", "credentials", "-o", "json")).Password, "aWQ6cGFzcwo=")
	contains(t, read("nodes/compute0/journal.log"), "Started kubelet")
	contains(t, read("cluster/nodes.json"), "control2.openshift.local", "KubeletReady")
	contains(t, read("cluster/operators.json"), "authentication", "Available")
	contains(t, read("index.txt"), "cluster/certificate-requests.json (", "cluster/version.json (")
}

// gatherBundle creates a bundle, runs the checks that apply to every bundle, and returns a function that reads its files.
func gatherBundle(t *testing.T, secrets ...string) (read func(name string) string) {
	t.Helper()
	dir := t.TempDir()
	r := expect(t, 0, "upikit", "gather", "--out", dir, "-o", "json")
	t.Logf("gather took %s", r.took)
	bundle := decode[report.Bundle](t, r.stdout)
	if owner := run(t, "stat", "-c", "%u %a", bundle.File); owner != "4242 600" {
		t.Errorf("the bundle's owner and mode are %s", owner)
	}
	notContains(t, run(t, "tar", "-xzOf", bundle.File), append(secrets, "PRIVATE KEY", "client-key-data")...)
	read = func(name string) string { return try(t, "tar", "-xzOf", bundle.File, "--wildcards", "*/"+name).stdout }
	for _, name := range []string{"version.txt", "plan.json", "state.json", "status.json", "why.json", "inputs/lab.yaml", "installer.log", "services/observations.json", "services/serve.log", "libvirt/network.xml"} {
		if read(name) == "" {
			t.Errorf("the bundle is missing %s:\n%s", name, read("index.txt"))
		}
	}
	for _, item := range bundle.Items {
		if strings.HasSuffix(item.Name, ".json") && item.Problem == "" && try(t, "jq", "-n", "--argjson", "file", read(item.Name), "0").status != 0 {
			t.Errorf("%s is no longer JSON:\n%s", item.Name, read(item.Name))
		}
	}
	return read
}

// userWithKey creates a home directory with an SSH key for user 4242.
func userWithKey(t *testing.T) (home, privateKey, publicKey string) {
	t.Helper()
	_, key, _ := ed25519.GenerateKey(nil)
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		t.Fatal(err)
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		t.Fatal(err)
	}
	home = filepath.Join(os.Getenv("UPIKIT_RIG_DIR"), "person")
	run(t, "mkdir", "-p", home+"/.ssh")
	if err := os.WriteFile(home+"/.ssh/id_ed25519", pem.EncodeToMemory(block), 0o600); err != nil {
		t.Fatal(err)
	}
	run(t, "chown", "-R", "4242:4242", home)
	return home, string(pem.EncodeToMemory(block)), strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
}
