package vm

import (
	"errors"
	"strings"
	"testing"

	"github.com/digitalocean/go-libvirt"
)

func TestIdentifyCPUSeesOnlyWhatAGuestDependsOn(t *testing.T) {
	const capabilities = `<capabilities><host><cpu><model>EPYC</model><vendor>AMD</vendor><microcode version='1'/>
<signature family='25' model='2' stepping='1'/><counter name='tsc' frequency='2400000000'/><topology sockets='1' cores='8' threads='2'/>
<feature name='avx2'/><feature name='fma'/></cpu></host></capabilities>`
	original, err := identifyCPU(capabilities)
	if err != nil || !strings.HasPrefix(original, "EPYC-") {
		t.Fatalf("got %q, %v", original, err)
	}
	for _, change := range []struct {
		old, new string
		same     bool
	}{
		{"2400000000", "2399999000", true},
		{"cores='8'", "cores='4'", true},
		{"version='1'", "version='2'", true},
		{"<feature name='avx2'/><feature name='fma'/>", "<feature name='fma'/><feature name='avx2'/>", true},
		{"<feature name='fma'/>", "", false},
		{"family='25'", "family='26'", false},
		{"AMD", "Hygon", false},
	} {
		got, err := identifyCPU(strings.Replace(capabilities, change.old, change.new, 1))
		if err != nil || (got == original) != change.same {
			t.Errorf("%+v: got %q (error %v), and the original is %q", change, got, err, original)
		}
	}
}

func TestBlameHeaderSparesProblemsOfTheHost(t *testing.T) {
	if !errors.Is(blameHeader(libvirt.Error{Code: uint32(libvirt.ErrOperationFailed), Message: "save image is incomplete"}), ErrUnusableMemory) {
		t.Error("an incomplete file does not blame the memory")
	}
	for _, err := range []error{
		libvirt.ErrInterrupted,
		libvirt.Error{Code: uint32(libvirt.ErrAccessDenied), Message: "access denied"},
		libvirt.Error{Code: uint32(libvirt.ErrSystemError), Message: "Failed to open file 'a.memory': Stale file handle"},
	} {
		if errors.Is(blameHeader(err), ErrUnusableMemory) {
			t.Errorf("%q blames the memory", err)
		}
	}
}

func TestBlameLoadNeedsQEMUToRejectTheMemory(t *testing.T) {
	for message, want := range map[string]bool{
		"qemu unexpectedly closed the monitor: load of migration failed: Input/output error": true,
		"error while loading state section id 3(ram)":                                        true,
		"load of migration failed: Cannot allocate memory":                                   false,
		"cannot set up guest memory 'pc.ram': Cannot allocate memory":                        false,
		"Cannot get interface MTU on 'br1': No such device":                                  false,
		`Failed to get "write" lock`:                                                         false,
		"qemu unexpectedly closed the monitor":                                               false,
		"Could not access KVM kernel module: No such file or directory":                      false,
		"cannot load AppArmor profile 'libvirt-1'":                                           false,
		"Network not found: no network with matching name 'storage'":                         false,
	} {
		err := blameLoad(libvirt.Error{Code: uint32(libvirt.ErrInternalError), Message: message})
		if got := errors.Is(err, ErrUnusableMemory); got != want {
			t.Errorf("%q blames the memory: %t, want %t", message, got, want)
		}
	}
}
