package stepstest

import (
	_ "embed"
	"encoding/binary"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/upikit/upikit/installconfig"
)

//go:embed openshift-install
var installer []byte

// WriteFiles writes the files of cluster okd, which has one control-plane node, with its installer and its boot image.
func WriteFiles(t *testing.T, dir, lab string) {
	t.Helper()
	image := make([]byte, 1024)
	copy(image, "QFI\xfb\x00\x00\x00\x02")
	binary.BigEndian.PutUint64(image[24:], 1<<30)
	must(t, os.WriteFile(filepath.Join(dir, "image.qcow2"), image, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "install-config.yaml"), installconfig.Starter(1, nil), 0o600))
	WriteLab(t, dir, lab)

	// Block forks during the write. A process started by a parallel test would inherit the open file, and running the
	// file would then fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(t, os.WriteFile(filepath.Join(dir, "openshift-install"), installer, 0o700))
}

// WriteLab writes a lab.yaml with the keys that every test needs, and then the given ones.
func WriteLab(t *testing.T, dir, lab string) {
	t.Helper()
	const common = "installer: ./openshift-install\nimage: image.qcow2\nnetwork: {subnet: 203.0.113.0/24}\n"
	must(t, os.WriteFile(filepath.Join(dir, "lab.yaml"), []byte(common+lab), 0o600))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
