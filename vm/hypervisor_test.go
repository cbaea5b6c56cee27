package vm

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/digitalocean/go-libvirt"

	"github.com/upikit/upikit/report"
)

func TestUnusableURIs(t *testing.T) {
	for uri, want := range map[string]string{
		"":                                    "QEMU driver",
		"xen:///system":                       "QEMU driver",
		"qemu:///session":                     "NAT",
		"qemu://system":                       "///system",
		"qemu+ssh://me:secret@lab.invalid/sy": "remote",
		"qemu://%":                            "not a valid URI",
	} {
		_, err := parseURI(uri)
		wantError(t, err, report.KindConfig, want, "libvirt.uri")
		if strings.Contains(err.Error(), "secret") {
			t.Errorf("the password is in %q", err)
		}
	}
}

func listen(t *testing.T) (*net.UnixListener, string) {
	path := filepath.Join(t.TempDir(), "s")
	listener := must(net.ListenUnix("unix", &net.UnixAddr{Name: path}))(t)
	t.Cleanup(func() { listener.Close() })
	return listener, "qemu:///system?socket=" + path
}

func TestConnectWithNoDaemon(t *testing.T) {
	listener, uri := listen(t)
	listener.SetUnlinkOnClose(false)
	listener.Close()
	_, err := Connect(t.Context(), uri)
	wantError(t, err, report.KindHost, "libvirt is not running", "libvirtd.socket", "virtqemud.socket")

	_, err = Connect(t.Context(), uri+"-missing")
	wantError(t, err, report.KindHost, "not installed", "s-missing", "apt install", "dnf install")
}

func TestConnectToAnUnresponsiveDaemonCanBeCancelled(t *testing.T) {
	listener, uri := listen(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	disconnected := make(chan struct{})
	go func() {
		defer close(disconnected)
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			_, _ = conn.Read(make([]byte, 1))
			cancel()
			_, _ = io.Copy(io.Discard, conn)
		}
	}()
	if _, err := Connect(ctx, uri); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	<-disconnected
}

func TestRemedies(t *testing.T) {
	denied := &net.OpError{Op: "dial", Net: "unix", Err: os.NewSyscallError("connect", syscall.EACCES)}
	here := must(parseURI("qemu:///system"))(t)
	wantError(t, here.explainDial(denied, "amd64"), report.KindHost, "sudo", "libvirt group")
	wantError(t, here.explainDial(os.ErrNotExist, "amd64"), report.KindHost, "apt install")
	wantError(t, here.explainDial(os.ErrNotExist, "arm64"), report.KindHost, "need an x86-64 hypervisor", "arm64")
	for want, err := range map[string]libvirt.Error{
		"enable --now virtnetworkd.socket": {Code: uint32(libvirt.ErrSystemError),
			Message: "Failed to connect socket to '/var/run/libvirt/virtnetworkd-sock': No such file or directory"},
		"enable --now virtstoraged.socket": {Code: uint32(libvirt.ErrSystemError),
			Message: "Failed to connect socket to '/var/run/libvirt/virtstoraged-sock': Connection refused"},
		"libvirt group":     {Code: uint32(libvirt.ErrAuthUnavailable), Message: "authentication unavailable: no polkit agent available"},
		"driver is missing": {Code: uint32(libvirt.ErrNoConnect), Message: "no connection driver available for qemu:///system"},
	} {
		wantError(t, explain("list", err), report.KindHost, want, err.Message)
		refused := strings.Contains(err.Message, "polkit")
		if errors.Is(explain("list", err), os.ErrPermission) != refused {
			t.Errorf("want a permission error only for the polkit failure: %v", err)
		}
	}
}

func TestKVMNeedsTheCPUsSupport(t *testing.T) {
	ok(t, checkCPU([]byte("processor\t: 0\nflags\t\t: fpu vmx sse\n")))
	ok(t, checkCPU([]byte("flags\t\t: fpu svm\nbugs\t\t:\n")))
	wantError(t, checkCPU([]byte("flags\t\t: fpu svm_lock hypervisor\n")), report.KindHost, "neither vmx nor svm", "libvirt.emulate")
}
