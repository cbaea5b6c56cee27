package vm

import (
	"context"
	"os"
	"regexp"

	"github.com/digitalocean/go-libvirt"

	"github.com/upikit/upikit/report"
)

// CheckKVM returns nil if a domain can run without [Domain.Emulate]. DefineDomain and StartDomain also check this, but
// calling it first avoids useless downloads.
func (h *Hypervisor) CheckKVM(ctx context.Context) error {
	return h.do(ctx, "check the hypervisor", (*session).checkKVM)
}

func (s *session) checkKVM() error {
	_, err := s.ConnectGetDomainCapabilities(nil, libvirt.OptString{"x86_64"}, libvirt.OptString{"q35"}, libvirt.OptString{"kvm"}, 0)
	if hasCode(err, libvirt.ErrInvalidArg, libvirt.ErrConfigUnsupported) {
		return noKVM("libvirt cannot use /dev/kvm for x86_64 guests (" + err.Error() + ")")
	}
	if err != nil || !s.local {
		return err
	}
	if cpuinfo, err := os.ReadFile("/proc/cpuinfo"); err == nil {
		return checkCPU(cpuinfo)
	}
	return nil
}

// checkCPU detects a host that has /dev/kvm but no hardware virtualization. libvirt offers KVM on such a host, and the
// guest hangs without any message.
func checkCPU(cpuinfo []byte) error {
	if regexp.MustCompile(`(?m)^flags\s*:.* (vmx|svm)( |$)`).Match(cpuinfo) {
		return nil
	}
	return noKVM("the CPU flags include neither vmx nor svm (hardware virtualization), so /dev/kvm cannot run a VM")
}

func noKVM(why string) error {
	return report.Errorf(report.KindHost, "KVM is not usable and libvirt.emulate is off: %s", why).
		WithRemedy("install QEMU, enable VT-x or AMD-V in the firmware (or nested virtualization, if this host is a VM) and load kvm_intel or kvm_amd; " +
			"or set `libvirt.emulate: true` in lab.yaml, which is too slow for real OKD")
}
