package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/upikit/upikit/internal/testenv"
)

func outsideRig() bool { return os.Getenv("UPIKIT_RIG_DIR") == "" }

// inRig runs the calling test or subtest again inside a new rig. It returns true inside the rig.
// Outside the rig it returns false, and the test must return. Rigs share only the CPU, so a test
// that completes no install may call t.Parallel first.
func inRig(t *testing.T) bool {
	t.Helper()
	if !outsideRig() {
		t.Cleanup(func() { showConsoles(t) })
		return true
	}
	testenv.Program(t, "libvirtd")
	var pattern []string
	for part := range strings.SplitSeq(t.Name(), "/") {
		pattern = append(pattern, "^"+regexp.QuoteMeta(part)+"$")
	}
	rig := exec.CommandContext(t.Context(), "./rig", os.Args[0], "-test.v", "-test.timeout", "30m", "-test.run", strings.Join(pattern, "/"))
	rig.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	out, err := rig.CombinedOutput()
	if err != nil || !bytes.Contains(out, []byte("--- PASS: "+t.Name()+" ")) {
		t.Fatalf("in the rig: %v\n%s", err, out)
	}
	t.Logf("in the rig:\n%s", out)
	return false
}

func showConsoles(t *testing.T) {
	if t.Failed() {
		out, _ := exec.Command("sh", "-c", "tail -n 25 /var/log/libvirt/qemu/*-serial.log").CombinedOutput()
		t.Logf("the guests' consoles:\n%s", out)
	}
}

// edit replaces text in a file of the rig's working directory.
func edit(t *testing.T, path, old, replacement string) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil || !bytes.Contains(data, []byte(old)) {
		t.Fatalf("%s does not contain %q: %v", path, old, err)
	}
	if err := os.WriteFile(path, bytes.Replace(data, []byte(old), []byte(replacement), 1), 0o600); err != nil {
		t.Fatal(err)
	}
}
