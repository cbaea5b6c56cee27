package doctor

import (
	"context"
	"errors"
	"io/fs"
	"os"
)

type kvmFacts struct {
	cpu    cpuFacts
	device bool
	// connected is true if libvirt responded. kvmErr is the reason why libvirt cannot use KVM.
	connected bool
	kvmErr    error
}

func gatherKVM(ctx context.Context, s Subject) (kvmFacts, error) {
	if s.Emulate {
		return kvmFacts{}, notApplicable("libvirt.emulate is on")
	}
	cpu, err := readCPU()
	if err != nil {
		return kvmFacts{}, err
	}
	_, err = os.Stat("/dev/kvm")
	facts := kvmFacts{cpu: cpu, device: !errors.Is(err, fs.ErrNotExist)}
	if hypervisor, err := s.Libvirt(); err == nil {
		facts.connected = true
		facts.kvmErr = hypervisor.CheckKVM(ctx)
	}
	return facts, ctx.Err()
}

func judgeKVM(s Subject, f kvmFacts) verdict {
	const unusable = "KVM is not usable and libvirt.emulate is off: "
	const emulate = " To run without KVM, set `libvirt: {emulate: true}` in lab.yaml; this is too slow for real OKD."
	module := "kvm_intel"
	if f.cpu.has("svm") {
		module = "kvm_amd"
	}
	switch hardware := f.cpu.has("vmx") || f.cpu.has("svm"); {
	case !hardware && f.cpu.has("hypervisor"):
		return failed(unusable + "this host is a VM, and its CPU does not have the vmx or svm flag").
			withRemedy("Enable nested virtualization for this host, and pass the physical CPU through to it." + emulate)
	case !hardware:
		return failed(unusable + "the CPU does not have the vmx or svm flag").withRemedy("Enable VT-x or AMD-V (SVM) in the BIOS or UEFI settings." + emulate)
	case !f.device:
		return failed(unusable+"/dev/kvm does not exist").withRemedy("Run `sudo modprobe %s`. If that fails, enable VT-x or AMD-V in the BIOS or UEFI settings.", module)
	case !f.connected:
		return unknown(errNoLibvirt)
	case f.kvmErr != nil:
		return failed(unusable+"libvirt reports no KVM support").withEvidence(f.kvmErr.Error()).
			withRemedy("Install QEMU with %s, check that the kvm group can write to /dev/kvm, and restart libvirt.", s.family.installQEMU)
	}
	return passed("libvirt can use /dev/kvm")
}
