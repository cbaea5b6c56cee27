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
	// connected says that libvirt was reached, and refusal is its reason to offer no KVM.
	connected   bool
	kvmErr error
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
		facts.connected, facts.kvmErr = true, hypervisor.CheckKVM(ctx)
	}
	return facts, ctx.Err()
}

func judgeKVM(s Subject, f kvmFacts) verdict {
	const unusable = "KVM is not usable and libvirt.emulate is off: "
	const emulate = " `libvirt: {emulate: true}` in lab.yaml does without, but is too slow for real OKD."
	module := "kvm_intel"
	if f.cpu.has("svm") {
		module = "kvm_amd"
	}
	switch hardware := f.cpu.has("vmx") || f.cpu.has("svm"); {
	case !hardware && f.cpu.has("hypervisor"):
		return failed(unusable + "this host is a VM whose CPU shows neither vmx nor svm").
			withRemedy("Turn on nested virtualisation for it, and pass the real CPU through." + emulate)
	case !hardware:
		return failed(unusable + "the CPU shows neither vmx nor svm").withRemedy("Turn on VT-x or AMD-V (SVM) in the firmware's settings." + emulate)
	case !f.device:
		return failed(unusable+"there is no /dev/kvm").withRemedy("Run `sudo modprobe %s`. If that fails, turn on VT-x or AMD-V in the firmware's settings.", module)
	case !f.connected:
		return unknown(errNoLibvirt)
	case f.kvmErr != nil:
		return failed(unusable+"libvirt does not offer it").withEvidence(f.kvmErr.Error()).
			withRemedy("Install QEMU with %s, see that group kvm may write to /dev/kvm, and restart libvirt.", s.family.installQEMU)
	}
	return passed("libvirt can use /dev/kvm")
}
