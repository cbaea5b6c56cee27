package vm

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"libvirt.org/go/libvirtxml"
)

// MemoryPlatform identifies what saved memory depends on. A guest that sees the host's own CPU may crash on any other.
type MemoryPlatform struct {
	// CPU is the model of the host's CPU, followed by a digest of its signature and its features.
	CPU string
	// QEMU is a version such as 7.2.22.
	QEMU string
}

// MemoryPlatform describes the hypervisor.
func (m MemoryStore) MemoryPlatform(ctx context.Context) (MemoryPlatform, error) {
	return call(ctx, m.h, "get host information from libvirt", func(s *session) (MemoryPlatform, error) {
		version, err := s.ConnectGetVersion()
		if err != nil {
			return MemoryPlatform{}, err
		}
		capabilities, err := s.ConnectGetCapabilities()
		if err != nil {
			return MemoryPlatform{}, err
		}
		cpu, err := identifyCPU(capabilities)
		return MemoryPlatform{CPU: cpu, QEMU: fmt.Sprintf("%d.%d.%d", version/1_000_000, version/1000%1000, version%1000)}, err
	})
}

// identifyCPU leaves out what a guest does not depend on, such as the number of cores and the measured frequency.
func identifyCPU(capabilities string) (string, error) {
	var parsed libvirtxml.Caps
	if err := parsed.Unmarshal(capabilities); err != nil {
		return "", err
	}
	cpu := parsed.Host.CPU
	if cpu == nil {
		return "unknown", nil
	}
	facts := []string{cpu.Vendor}
	if cpu.Signature != nil {
		facts = append(facts, fmt.Sprint(cpu.Signature.Family, cpu.Signature.Model, cpu.Signature.Stepping))
	}
	for _, feature := range cpu.FeatureFlags {
		facts = append(facts, feature.Name)
	}
	slices.Sort(facts)
	digest := sha256.Sum256(fmt.Append(nil, facts))
	return fmt.Sprintf("%s-%x", cpu.Model, digest[:4]), nil
}
