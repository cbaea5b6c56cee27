package vm

import (
	"bytes"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/testenv"
)

// daemon is a real libvirtd on private directories, inside the test's namespaces.
type daemon struct {
	cmd *exec.Cmd
	*Hypervisor
}

func newDaemon(t *testing.T) *daemon {
	for _, program := range []string{"libvirtd", "virtlogd", "virsh", "qemu-system-x86_64", "qemu-img", "dnsmasq", "iptables", "busybox"} {
		testenv.Program(t, program)
	}
	t.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin")
	t.Setenv("LC_ALL", "C")
	ok(t, syscall.Mount("sysfs", "/sys", "sysfs", 0, ""))
	for _, dir := range []string{"/run", "/etc/libvirt", "/var/lib/libvirt", "/var/log/libvirt", "/var/cache/libvirt"} {
		mountEmpty(t, dir, "")
	}
	ok(t, os.Mkdir("/run/lock", 0o755))
	if _, err := os.Stat("/dev/kvm"); err == nil {
		// Hide KVM, so that the test behaves the same on every machine.
		ok(t, syscall.Mount("/dev/null", "/dev/kvm", "", syscall.MS_BIND, ""))
	}
	ok(t, os.WriteFile("/etc/libvirt/libvirtd.conf", []byte("auth_unix_rw = \"none\"\n"), 0o644))
	ok(t, os.WriteFile("/etc/libvirt/qemu.conf", []byte("cgroup_controllers = [ ]\nsecurity_driver = \"none\"\n"), 0o644))
	run(t, "virtlogd", "-d")
	d := new(daemon)
	d.start(t)
	eventually(t, "libvirtd responds", func() bool {
		d.Hypervisor, _ = Connect(t.Context(), "qemu:///system")
		return d.Hypervisor != nil
	})
	t.Cleanup(func() { d.Close() })
	return d
}

func (d *daemon) start(t *testing.T) {
	d.cmd = exec.Command("libvirtd")
	d.cmd.Stderr = os.Stderr
	ok(t, d.cmd.Start())
}

func (d *daemon) kill(t *testing.T) {
	ok(t, d.cmd.Process.Kill())
	_ = d.cmd.Wait()
}

func mountEmpty(t *testing.T, dir, options string) {
	ok(t, os.MkdirAll(dir, 0o755))
	ok(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "mode=755,"+options))
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// virsh runs virsh, so that tests can inspect the daemon independently of this package.
func virsh(t *testing.T, args ...string) string {
	t.Helper()
	return run(t, "virsh", append([]string{"-q", "-c", "qemu:///system"}, args...)...)
}

func tempFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	ok(t, os.WriteFile(path, []byte(content), 0o700))
	return path
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

const greeting = "booted from the base\n"

// bootImage returns a 2 GiB disk that prints the greeting on the serial port and halts.
// The file is a few MiB in size, so that an upload takes several packets.
func bootImage(t *testing.T) *bytes.Reader {
	disk := make([]byte, 9<<20)
	_, _ = rand.Read(disk[512:])
	copy(disk, "\xfa"+ // cli
		"\xbe\x16\x7c"+ // mov si, text
		"\x31\xc0\x8e\xd8"+ // ds = 0
		"\xba\xf8\x03"+ // mov dx, COM1
		"\xac\x84\xc0\x74\x03"+ // next: lodsb; jz halt
		"\xee\xeb\xf8"+ // out dx, al; jmp next
		"\xf4\xeb\xfd"+ // halt: hlt; jmp halt
		greeting)
	copy(disk[510:], "\x55\xaa")
	raw := tempFile(t, string(disk))
	ok(t, os.Truncate(raw, 2<<30))
	run(t, "qemu-img", "convert", "-f", "raw", "-O", "qcow2", raw, raw+".qcow2")
	return bytes.NewReader(must(os.ReadFile(raw + ".qcow2"))(t))
}

// requestLease attaches an interface with the given MAC to the bridge, and returns the lease that a real DHCP client receives.
func requestLease(t *testing.T, bridge, mac string) string {
	run(t, "ip", "link", "add", "port", "master", bridge, "up", "type", "veth", "peer", "name", "guest", "address", mac)
	defer run(t, "ip", "link", "delete", "port")
	run(t, "ip", "link", "set", "guest", "up")
	script := tempFile(t, "#!/bin/sh\necho \"$1 ip=$ip router=$router dns=$dns search=$search domain=$domain hostname=$hostname mtu=$mtu.\"\n")
	return run(t, "busybox", "udhcpc", "-i", "guest", "-f", "-q", "-n", "-B", "-t", "60", "-T", "1", "-O", "search", "-O", "mtu", "-s", script)
}
