package doctor

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/state"
)

type cpuFacts struct {
	flags   []string
	threads int
}

func readCPU() (cpuFacts, error) {
	cpuinfo, err := os.ReadFile("/proc/cpuinfo")
	facts := cpuFacts{threads: len(regexp.MustCompile(`(?m)^processor\s*:`).FindAll(cpuinfo, -1))}
	if line := regexp.MustCompile(`(?m)^flags\s*:(.*)`).FindSubmatch(cpuinfo); line != nil {
		facts.flags = strings.Fields(string(line[1]))
	}
	return facts, err
}

func gatherCPU(_ context.Context, s Subject) (cpuFacts, error) {
	if s.Emulate {
		return cpuFacts{}, notApplicable("libvirt.emulate is on, so the nodes use an emulated CPU")
	}
	return readCPU()
}

func (f cpuFacts) has(flag string) bool { return slices.Contains(f.flags, flag) }

// level returns the CPU's x86-64 level, up to 3, and the flags that are missing for the next level. The flag names are the kernel's.
func (f cpuFacts) level() (int, []string) {
	for i, flags := range []string{"cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3", "avx avx2 bmi1 bmi2 f16c fma abm movbe xsave"} {
		if missing := slices.DeleteFunc(strings.Fields(flags), f.has); len(missing) > 0 {
			return i + 1, missing
		}
	}
	return 3, nil
}

// needsV3 reports whether the release requires x86-64-v3. OKD does from 4.20, because its nodes run CentOS Stream 10.
func needsV3(r state.Release) bool {
	return !strings.HasPrefix(r.Name, "ocp:") && (r.Major > 4 || (r.Major == 4 && r.Minor >= 20))
}

func judgeCPU(s Subject, f cpuFacts) verdict {
	const passThrough = "If this host is itself a VM, pass the physical CPU through to it (host-passthrough, or CPU type host in Proxmox)."
	const older = passThrough + " Otherwise set `release:` in lab.yaml to a tag of OKD 4.19 or earlier."
	release := s.Record.Release
	level, missing := f.level()
	evidence := "missing CPU flags: " + strings.Join(missing, ", ")
	switch {
	case level < 2:
		return failed("the CPU does not support x86-64-v2, which OKD requires").withEvidence(evidence).withRemedy(passThrough)
	case level < 3 && needsV3(release):
		return failed("the CPU does not support x86-64-v3, which %s requires", release.Name).withEvidence(evidence).withRemedy(older)
	case level < 3 && release.Major > 4:
		return warned("the CPU does not support x86-64-v3, which %s requires if its nodes run RHEL 10", release.Name).withEvidence(evidence).withRemedy(passThrough)
	case level < 3 && release.Major == 0:
		return warned("the CPU does not support x86-64-v3, which OKD 4.20 and later require").withEvidence(evidence).withRemedy(older)
	}
	for _, node := range s.Record.Plan.Nodes {
		if node.CPUs > f.threads {
			return warned("%s has %d vCPUs, but the host has only %d CPU threads", node.Name, node.CPUs, f.threads).
				withRemedy("Set `cpus: %d` for this node in lab.yaml.", f.threads)
		}
	}
	return passed("x86-64-v%d, %d threads", level, f.threads)
}
