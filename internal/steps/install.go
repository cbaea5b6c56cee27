package steps

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/diagnose/observe"
	"github.com/upikit/upikit/internal/fleet"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/text/suggest"
	"github.com/upikit/upikit/report"
)

// unattendedLimit is for a live system that needs nobody. A person may take as long as the certificates last.
const unattendedLimit = time.Hour

// install takes one machine through its live system to its disk. Each move follows from what libvirt
// and the disk show, so it carries on from a killed `up` and from what a person has done by hand.
type install struct {
	machine
	world      *World
	hypervisor *fleet.Fleet
	stepID     string
	// console is this install's own, since an Observer is for one goroutine.
	console *observe.Observer
}

// begin starts an installed machine from its disk, and otherwise sees that its live system runs.
func (i *install) begin(ctx context.Context) (installing bool, err error) {
	// This look also puts the earlier runs' lines behind us.
	failed := len(i.failure()) > 0
	switch {
	case i.installing() && failed:
		i.world.note(i.stepID, "the last install of %s failed; starting it again", i.Name)
		if err := i.hypervisor.PowerOff(ctx, i.domain.Name, owner(i.record)); err != nil {
			return false, err
		}
		return true, i.startLive(ctx)
	case i.installing():
		if err := i.world.updateBoot(i.machine, func(boot *state.Boot) { boot.Confirmed = false }); err != nil {
			return false, err
		}
		if i.domain.State == "paused" {
			return true, i.hypervisor.StartDomain(ctx, i.domain.Name)
		}
		return true, nil
	case i.hasDisk && i.record.Generation.Boots[i.Name].Confirmed:
		return false, i.world.bringUp(ctx, i.hypervisor, i.machine)
	}
	if started, err := i.startInstalled(ctx); started || err != nil {
		return false, err
	}
	return true, i.startLive(ctx)
}

// startInstalled reports false for a machine that is off and has nothing on its disk.
func (i *install) startInstalled(ctx context.Context) (bool, error) {
	switch installed, err := i.hypervisor.Bootable(ctx, i.record.Libvirt.Pool, i.diskName(0)); {
	case err != nil:
		return false, err
	case installed:
		return true, i.world.bringUp(ctx, i.hypervisor, i.machine)
	case i.powered():
		return false, report.Errorf(report.KindHost, "%s runs, but not a live system of upikit's, and its disk is not installed", i.Name).
			WithRemedy("Finish installing it, or stop it with `%s destroy %s`. Then run `upikit up` again.", suggest.Virsh(i.Host), i.domain.Name)
	}
	return false, nil
}

// finish waits for the live system to end, and starts the machine from its disk.
func (i *install) finish(ctx context.Context) error {
	for {
		if err := i.await(ctx); err != nil {
			return err
		}
		if started, err := i.startInstalled(ctx); started || err != nil {
			return err
		}
		if i.Boot != report.BootManual {
			return report.Errorf(i.kind(), "the live system of %s stopped before it had installed the disk", i.Name).
				WithRemedy("`upikit logs %s` shows what it printed, and `upikit up` starts it again.", i.Name)
		}
		i.world.note(i.stepID, "%s stopped with nothing installed on its disk; starting its live system again", i.Name)
		if err := i.startLive(ctx); err != nil {
			return err
		}
	}
}

func (i *install) await(ctx context.Context) error {
	if i.Boot == report.BootManual {
		hash, err := i.world.storedHash(i.machine)
		if err != nil {
			return err
		}
		i.world.note(i.stepID, "%s waits for you. Run `upikit console %[1]s` in another terminal, and at the prompt type:\n%s", i.Name, strings.Join(i.consoleCommands(hash), "\n"))
	} else {
		var cancel context.CancelFunc
		ctx, cancel = WithLimit(ctx, unattendedLimit)
		defer cancel()
	}
	for {
		// libvirt may be restarting, which does the guest no harm.
		if domain, err := i.hypervisor.FindDomain(ctx, i.record.Names().Domain(i.Name), owner(i.record)); err == nil {
			if i.domain = domain; !i.installing() {
				return nil
			}
		}
		if findings := i.failure(); len(findings) > 0 {
			return report.Errorf(i.kind(), "%s could not be installed: %s", i.Name, findings[0].Message).WithFindings(findings...).
				WithRemedy("It is left running, for `upikit why` and `upikit logs %s`. `upikit up` installs it again.", i.Name)
		}
		select {
		case <-ctx.Done():
			return report.Classify(fmt.Errorf("wait for the install of %s: %w", i.Name, ctx.Err()), i.kind())
		case <-time.After(time.Second):
		}
	}
}

// failure is what has ended an unattended install. At a manual one, the person just tries again.
func (i *install) failure() []report.Finding {
	if i.Boot == report.BootManual {
		return nil
	}
	return i.console.FatalOnConsole(i.Name)
}

func (i *install) kind() report.Kind {
	if i.Role == report.RoleWorker {
		return report.KindInstall
	}
	return report.KindBootstrap
}
