// Package doctor checks the host against a plan. Each check has two functions: one gathers
// facts within a time limit, and a pure one judges them and suggests a remedy.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/config/plan"
	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// Subject is the cluster that the host is checked for.
type Subject struct {
	// Record has the plan. Its release is the one that would be installed, as far as that is known.
	Record state.Record
	// Others are the host's other clusters.
	Others  []state.Record
	Install *installconfig.Config
	Emulate bool
	// Cached reports whether the image cache contains the whole release. It may be nil.
	Cached  func(image string) bool
	Libvirt func() (machine.Hypervisor, error)
	// Hosts connects to any hypervisor. Libvirt connects to the default one.
	Hosts machine.Connect
	// Claims lists the networks in use. If it fails, it still returns the networks that it found.
	Claims func() ([]plan.Claim, error)

	family family
	host   func() (vm.HostInfo, error)
}

// Run runs the named checks in parallel. It reports the checks in skip as skipped.
func Run(ctx context.Context, s Subject, names, skip []string) report.Checkup {
	s.family = hostFamily()
	s.host = sync.OnceValues(func() (vm.HostInfo, error) { return readHostInfo(ctx, s) })
	chosen := slices.DeleteFunc(allChecks(), func(c check) bool { return !slices.Contains(names, c.name) })
	checkup := report.Checkup{Cluster: s.Record.Plan.Cluster, Distribution: s.family.name, Checks: make([]report.Check, len(chosen))}
	var running sync.WaitGroup
	for i, c := range chosen {
		running.Go(func() {
			v := skipped("--skip-check %s", c.name)
			if !slices.Contains(skip, c.name) {
				v = c.forPlan(s.Record.Plan).runWithTimeout(ctx, s)
			}
			checkup.Checks[i] = v.toCheck(c.name)
		})
	}
	running.Wait()
	skipOthersOnWrongArchitecture(checkup.Checks)
	return checkup
}

// Refusal returns the error that stops an install, or nil if no finding is an error.
func Refusal(kind report.Kind, findings []report.Finding) error {
	flags := ""
	for _, finding := range findings {
		if finding.Severity == report.SeverityError {
			flags += " --skip-check " + finding.ID
		}
	}
	if flags == "" {
		return nil
	}
	return report.Errorf(kind, "the install would fail on this host").WithFindings(findings...).
		WithRemedy("Fix each error and run `upikit up` again. If a check is wrong, skip it by adding%s.", flags)
}

// runWithTimeout runs the check and abandons it at its timeout, because a context cannot interrupt a read from a hung file system.
func (c check) runWithTimeout(ctx context.Context, s Subject) verdict {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	done := make(chan verdict, 1)
	go func() { done <- c.run(ctx, s) }()
	select {
	case v := <-done:
		return v
	case <-ctx.Done():
		return unknown(fmt.Errorf("timed out after %s", c.timeout.Round(time.Millisecond)))
	}
}

// notApplicable is the error that a gather function returns when there is nothing to check.
type notApplicable string

func (i notApplicable) Error() string { return string(i) }

// gatherAndJudge combines a gather function and a judge function into one check.
func gatherAndJudge[F any](gather func(context.Context, Subject) (F, error), judge func(Subject, F) verdict) func(context.Context, Subject) verdict {
	return func(ctx context.Context, s Subject) verdict {
		facts, err := gather(ctx, s)
		switch {
		case errors.As(err, new(notApplicable)):
			return skipped("%s", err)
		case errors.Is(err, fs.ErrPermission):
			return unknown(fmt.Errorf("requires root: %w", err))
		case err != nil:
			return unknown(err)
		}
		return judge(s, facts)
	}
}
