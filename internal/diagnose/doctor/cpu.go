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
		return cpuFacts{}, notApplicable("libvirt.emulate is on, so the nodes do not see this CPU")
	}
	return readCPU()
}

func (f cpuFacts) has(flag string) bool { return slices.Contains(f.flags, flag) }

// level is the CPU's x86-64 level, up to 3, and what it lacks of the next. The names are the kernel's.
func (f cpuFacts) level() (int, []string) {
	for i, flags := range []string{"cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3", "avx avx2 bmi1 bmi2 f16c fma abm movbe xsave"} {
		if lacking := slices.DeleteFunc(strings.Fields(flags), f.has); len(lacking) > 0 {
			return i + 1, lacking
		}
	}
	return 3, nil
}

// needsV3 holds from OKD 4.20, whose nodes run CentOS Stream 10.
func needsV3(r state.Release) bool {
	return !strings.HasPrefix(r.Name, "ocp:") && (r.Major > 4 || r.Major == 4 && r.Minor >= 20)
}

func judgeCPU(s Subject, f cpuFacts) verdict {
	const passThrough = "If this host is itself a VM, give it the real CPU (host-passthrough; in Proxmox, type host)."
	const older = passThrough + " Otherwise set `release:` in lab.yaml to a tag of OKD 4.19 or earlier."
	release := s.Record.Release
	level, lacking := f.level()
	lacks := "it lacks " + strings.Join(lacking, ", ")
	switch {
	case level < 2:
		return failed("the CPU is below x86-64-v2, which OKD needs").withEvidence(lacks).withRemedy(passThrough)
	case level < 3 && needsV3(release):
		return failed("the CPU is below x86-64-v3, which %s needs", release.Name).withEvidence(lacks).withRemedy(older)
	case level < 3 && release.Major > 4:
		return warned("the CPU is below x86-64-v3, which %s needs if its nodes run RHEL 10", release.Name).withEvidence(lacks).withRemedy(passThrough)
	case level < 3 && release.Major == 0:
		return warned("the CPU is below x86-64-v3, which OKD needs from 4.20").withEvidence(lacks).withRemedy(older)
	}
	for _, node := range s.Record.Plan.Nodes {
		if node.CPUs > f.threads {
			return warned("%s has %d vCPUs, and the host only %d threads", node.Name, node.CPUs, f.threads).
				withRemedy("Set `cpus: %d` for it in lab.yaml.", f.threads)
		}
	}
	return passed("x86-64-v%d, %d threads", level, f.threads)
}
