package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/machine/hypervisortest"
	"github.com/upikit/upikit/vm"
)

// virshUser changes the rig's libvirt with virsh, as a user would.
type virshUser struct{}

func execute(argv ...string) (string, error) {
	out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", argv, err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

func virsh(args ...string) error {
	_, err := execute(append([]string{"virsh"}, args...)...)
	return err
}

func (virshUser) Write(domain, target string, block int, value byte) error {
	device := fmt.Sprintf("/machine/peripheral/virtio-disk%d/virtio-backend", target[2]-'a')
	write := fmt.Sprintf("write -P %d %d %d", value, block*hypervisortest.BlockSize, hypervisortest.BlockSize)
	for _, command := range []string{write, "flush"} {
		if err := virsh("qemu-monitor-command", domain, "--hmp", fmt.Sprintf("qemu-io -d %s %q", device, command)); err != nil {
			return err
		}
	}
	return nil
}

func (virshUser) Read(volume string, block int) (byte, error) {
	read := fmt.Sprintf("read -v %d 1", block*hypervisortest.BlockSize)
	out, err := execute("qemu-io", "--read-only", "--force-share", "-f", "qcow2", "-c", read, hypervisortest.PoolDir+"/"+volume)
	if err != nil {
		return 0, err
	}
	value, err := strconv.ParseUint(strings.Fields(out)[1], 16, 8)
	return byte(value), err
}

func (virshUser) UUID(domain string) string {
	uuid, _ := execute("virsh", "domuuid", domain)
	return uuid
}

func (virshUser) Attach(domain string, device vm.Device) error {
	if device.Kind == vm.DeviceDisk {
		return virsh("attach-disk", domain, device.Source, device.ID, "--subdriver", "qcow2", "--config")
	}
	return virsh("attach-interface", domain, "network", device.Source, "--mac", device.ID, "--model", "virtio", "--config")
}

func (virshUser) Snapshot(domain, name string) error {
	return virsh("snapshot-create-as", domain, name, "--disk-only")
}

func (virshUser) Clone(domain, name string) error {
	_, err := execute("virt-clone", "--original", domain, "--name", name, "--auto-clone", "--check", "disk_size=off")
	return err
}

func (virshUser) StopNetwork(name string) error { return virsh("net-destroy", name) }

// TestHypervisorContract checks that real libvirt meets the same contract as the in-memory hypervisor.
func TestHypervisorContract(t *testing.T) {
	t.Parallel()
	if !inRig(t) {
		return
	}
	run(t, "qemu-img", "create", "-f", "qcow2", "zeros.qcow2", "1G")
	image, err := os.ReadFile("zeros.qcow2")
	if err != nil {
		t.Fatal(err)
	}
	hypervisor, err := machine.DialLibvirt(t.Context(), "qemu:///system")
	if err != nil {
		t.Fatal(err)
	}
	defer hypervisor.Close()
	hypervisortest.Contract(t, hypervisor, virshUser{}, image)
}
