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

// oldestLibvirt is 6.5.0, the first version that can pass a file to a guest with fw_cfg.
const oldestLibvirt = 6_005_000

var errNoLibvirt = errors.New("could not query libvirt")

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

// findProgram returns the path of a system program, or "". It also searches the sbin directories, which may not be in a normal user's PATH.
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
		return failed("libvirt %s is too old: passing an Ignition config to a node requires 6.5.0 or later", version).
			withRemedy("Upgrade libvirt with %s.", s.family.upgradeLibvirt)
	case f.PoolType != "dir":
		return failed("storage pool %s has type %s, but qcow2 overlays require a directory pool", s.Record.Libvirt.Pool, f.PoolType).
			withRemedy("Set libvirt.pool in lab.yaml to a pool of type dir, or to a new name so that upikit creates the pool.")
	case strings.Contains(f.Socket, "virtqemud"):
		return passed("libvirt %s is running as modular daemons", version)
	}
	return passed("libvirt %s is responding at %s", version, f.Socket)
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
		return failed("%s", failure.Message).withRemedy("Add the user that upikit connects as to the libvirt group on the hypervisor.")
	case failure.Kind == report.KindConfig, errors.Is(f.err, vm.ErrNotResponding), f.connected && errors.Is(f.err, vm.ErrDaemonMissing):
		// These errors already have the right remedy.
		return failed("%s", failure.Message).withRemedy("%s", failure.Remedy)
	case f.connected:
		return failed("%s", failure.Message).withRemedy("Install the missing libvirt components with %s, and restart libvirt.", s.family.installLibvirt)
	case f.monolithic || f.modular:
		return failed("libvirt is installed but is not responding").withEvidence(failure.Message).withRemedy("Start it with %s.", start)
	}
	return failed("libvirt is not installed").withEvidence(failure.Message).withRemedy("Install it with %s, and start it with %s.", s.family.installLibvirt, start)
}

// runningDomains lists the domains that use memory, which is all that are not off.
func runningDomains(ctx context.Context, s Subject) ([]vm.DomainInfo, error) {
	hypervisor, err := s.Libvirt()
	if err != nil {
		return nil, errNoLibvirt
	}
	domains, err := hypervisor.Domains(ctx)
	return slices.DeleteFunc(domains, func(d vm.DomainInfo) bool { return d.State == "off" }), err
}
