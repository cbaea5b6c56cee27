package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// oldestLibvirt is 6.5.0, the first that can hand a guest a file by fw_cfg.
const oldestLibvirt = 6_005_000

var errNoLibvirt = errors.New("libvirt could not be asked")

type libvirtFacts struct {
	vm.HostInfo
	err       error
	connected bool
	// monolithic and modular say which daemons are installed.
	monolithic, modular bool
}

func readHostInfo(ctx context.Context, s Subject) (vm.HostInfo, error) {
	hypervisor, err := s.Libvirt()
	if err != nil {
		return vm.HostInfo{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, LibvirtLimit)
	defer cancel()
	return hypervisor.Host(ctx, s.Record.Libvirt.Pool)
}

func gatherLibvirt(_ context.Context, s Subject) (libvirtFacts, error) {
	info, err := s.host()
	if errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0 {
		return libvirtFacts{}, err
	}
	_, dialErr := s.Libvirt()
	return libvirtFacts{HostInfo: info, err: err, connected: dialErr == nil, monolithic: findProgram("libvirtd") != "", modular: findProgram("virtqemud") != ""}, nil
}

// findProgram finds a program of root's, whose directories an ordinary user's PATH may lack.
func findProgram(name string) string {
	for _, candidate := range []string{name, filepath.Join("/usr/sbin", name), filepath.Join("/sbin", name)} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	return ""
}

func judgeLibvirt(s Subject, f libvirtFacts) verdict {
	if f.err != nil {
		return judgeUnreachableLibvirt(s, f)
	}
	version := fmt.Sprintf("%d.%d.%d", f.Version/1_000_000, f.Version/1000%1000, f.Version%1000)
	switch {
	case f.Version < oldestLibvirt:
		return failed("libvirt %s cannot hand a node its Ignition config, which takes 6.5.0", version).withRemedy("Upgrade it with %s.", s.family.upgradeLibvirt)
	case f.PoolType != "dir":
		return failed("pool %s is of type %s, and qcow2 overlays need a directory pool", s.Record.Libvirt.Pool, f.PoolType).
			withRemedy("Set libvirt.pool in lab.yaml to a pool of type dir, or to a new name for upikit to make one.")
	case strings.Contains(f.Socket, "virtqemud"):
		return passed("libvirt %s, as modular daemons", version)
	}
	return passed("libvirt %s answers at %s", version, f.Socket)
}

func judgeUnreachableLibvirt(s Subject, f libvirtFacts) verdict {
	failure := report.Classify(f.err, report.KindHost)
	start := s.family.startLibvirt
	switch {
	case f.monolithic && !f.modular:
		start = startMonolithic
	case f.modular && !f.monolithic:
		start = startModular
	}
	switch {
	case errors.Is(f.err, fs.ErrPermission):
		return failed("%s", failure.Message).withRemedy("Add the user that upikit connects as to the group libvirt on the hypervisor.")
	case failure.Kind == report.KindConfig, errors.Is(f.err, vm.ErrNotResponding), f.connected && errors.Is(f.err, vm.ErrDaemonMissing):
		// These errors bring the right remedy with them.
		return failed("%s", failure.Message).withRemedy("%s", failure.Remedy)
	case f.connected:
		return failed("%s", failure.Message).withRemedy("Complete libvirt with %s, and restart it.", s.family.installLibvirt)
	case f.monolithic || f.modular:
		return failed("libvirt is installed, and does not answer").withEvidence(failure.Message).withRemedy("Start it with %s.", start)
	}
	return failed("libvirt is not installed").withEvidence(failure.Message).withRemedy("Install it with %s, and start it with %s.", s.family.installLibvirt, start)
}

// runningDomains lists the domains that hold memory.
func runningDomains(ctx context.Context, s Subject) ([]vm.DomainInfo, error) {
	hypervisor, err := s.Libvirt()
	if err != nil {
		return nil, errNoLibvirt
	}
	domains, err := hypervisor.Domains(ctx)
	return slices.DeleteFunc(domains, func(d vm.DomainInfo) bool { return d.State == "off" }), err
}
