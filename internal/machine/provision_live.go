package machine

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/machine/nodeboot"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/internal/text/suggest"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// unattendedInstallTimeout limits an automatic install. A manual install may take until the certificates expire.
const unattendedInstallTimeout = time.Hour

// liveProvisioner installs one node from its live system and then boots it from its disk. Each action depends only on
// the state of libvirt and the disk, so it can continue after a killed `up` or after manual changes.
type liveProvisioner struct {
	fleet   Fleet
	report  engine.Reporter
	console Console
}

func (liveProvisioner) check(_ context.Context, n node) engine.Result {
	err := n.startConflict()
	switch {
	case err != nil:
		return engine.Conflict(err)
	case n.installing():
		return engine.Pending("wait until %s is installed, and start it from its disk", n.Name)
	case !n.booted():
		return engine.Pending("install %s at %s from the live system", n.Name, n.Address)
	}
	return n.checkPower()
}

func (p liveProvisioner) start(ctx context.Context, n node) (func(context.Context) error, error) {
	installing, err := p.startNode(ctx, n)
	if !installing || err != nil {
		return nil, err
	}
	return func(ctx context.Context) error { return p.finish(ctx, n) }, nil
}

// startNode starts an installed node from its disk. For any other node, it makes sure that the live system is running.
func (p liveProvisioner) startNode(ctx context.Context, n node) (installing bool, err error) {
	owner := nodeboot.Owner(n.Record)
	// Reading the console now also skips output from earlier boots.
	failed := len(p.consoleFailures(n)) > 0
	switch {
	case n.installing() && failed:
		p.report.Note(stepid.ForRole(n.Role), "the last install of %s failed; starting it again", n.Name)
		if err := p.fleet.On(n.Host, func(h Hypervisor) error { return h.PowerOff(ctx, n.DomainName(), owner) }); err != nil {
			return false, err
		}
		return true, p.startLive(ctx, n)
	case n.installing():
		if err := p.fleet.updateBoot(n, func(boot *state.Boot) { boot.Confirmed = false }); err != nil {
			return false, err
		}
		if n.domain.State == "paused" {
			return true, p.fleet.On(n.Host, func(h Hypervisor) error { return h.StartDomain(ctx, n.DomainName(), owner) })
		}
		return true, nil
	case n.booted():
		return false, p.fleet.startFromDisk(ctx, n)
	}
	if started, err := p.startIfInstalled(ctx, n); started || err != nil {
		return false, err
	}
	return true, p.startLive(ctx, n)
}

// startIfInstalled starts the node from its disk if the disk is installed. It returns false if the node is off and its
// disk is empty.
func (p liveProvisioner) startIfInstalled(ctx context.Context, n node) (bool, error) {
	var installed bool
	err := p.fleet.On(n.Host, func(hypervisor Hypervisor) (err error) {
		installed, err = hypervisor.Bootable(ctx, n.Record.Libvirt.Pool, n.Disks()[0].Top)
		return err
	})
	switch {
	case err != nil:
		return false, err
	case installed:
		// The disk now contains data, no matter who installed it.
		if err := p.fleet.updateBoot(n, func(*state.Boot) {}); err != nil {
			return false, err
		}
		n.Record = p.fleet.State.Record()
		return true, p.fleet.startFromDisk(ctx, n)
	case n.domain.poweredOn():
		return false, report.Errorf(report.KindHost, "%s is running, but not from upikit's live system, and no operating system is installed on its disk", n.Name).
			WithRemedy("Finish installing it, or stop it with `%s destroy %s`. Then run `upikit up` again.", suggest.Virsh(n.Host), n.DomainName())
	}
	return false, nil
}

// startLive defines the node to boot from its disk, and then boots it into the live system once.
func (p liveProvisioner) startLive(ctx context.Context, n node) error {
	disks, err := p.fleet.define(ctx, n)
	if err == nil {
		put := func() error {
			return p.fleet.On(n.Host, func(h Hypervisor) error { return p.uploadLiveVolumes(ctx, h, n) })
		}
		err = p.fleet.State.Track(put, n.VolumeObjects(n.LiveVolumes()...)...)
	}
	if err != nil {
		return fmt.Errorf("create %s: %w", n.Name, err)
	}
	return p.fleet.powerOn(ctx, n, func(ctx context.Context, h Hypervisor) error { return h.RunOnce(ctx, n.LiveDomain(disks)) })
}

// uploadLiveVolumes uploads the config, kernel and initramfs of the live system. Each node gets its own copies, because
// libvirt changes their owner and security label while the node runs.
func (p liveProvisioner) uploadLiveVolumes(ctx context.Context, hypervisor Hypervisor, n node) error {
	hash, err := ConfigHash(p.fleet.State, n.Name)
	if err != nil {
		return err
	}
	config, err := n.LiveConfig(hash)
	if err != nil {
		return err
	}
	names := n.Record.Names()
	if _, err := hypervisor.PutFile(ctx, n.Record.Libvirt.Pool, names.LiveConfig(n.Name), bytes.NewReader(config), int64(len(config))); err != nil {
		return err
	}
	if err := uploadFile(ctx, hypervisor, n.Record, names.Kernel(n.Name), n.Record.Live.Kernel); err != nil {
		return err
	}
	return uploadFile(ctx, hypervisor, n.Record, names.Initramfs(n.Name), n.Record.Live.Initramfs)
}

// finish waits for the live system to end, and starts the node from its disk.
func (p liveProvisioner) finish(ctx context.Context, n node) error {
	for {
		if err := p.waitForLiveSystem(ctx, n); err != nil {
			return err
		}
		inv, err := p.fleet.inventory(ctx)
		if err != nil {
			return err
		}
		n = inv.node(n.Node.Node)
		if started, err := p.startIfInstalled(ctx, n); started || err != nil {
			return err
		}
		if n.Boot != report.BootManual {
			return report.Errorf(failureKind(n), "the live system of %s stopped before it finished installing to the disk", n.Name).
				WithRemedy("Run `upikit logs %s` to see its console output. Run `upikit up` to try again.", n.Name)
		}
		p.report.Note(stepid.ForRole(n.Role), "%s stopped with nothing installed on its disk; starting its live system again", n.Name)
		if err := p.startLive(ctx, n); err != nil {
			return err
		}
	}
}

func (p liveProvisioner) waitForLiveSystem(ctx context.Context, n node) error {
	if n.Boot == report.BootManual {
		hash, err := ConfigHash(p.fleet.State, n.Name)
		if err != nil {
			return err
		}
		p.report.Note(stepid.ForRole(n.Role), "%s is waiting for you to install it. Run `upikit console %[1]s` in another terminal, and type at the prompt:\n%s",
			n.Name, strings.Join(n.ConsoleCommands(hash), "\n"))
	} else {
		var cancel context.CancelFunc
		ctx, cancel = engine.WithLimit(ctx, unattendedInstallTimeout)
		defer cancel()
	}
	for !p.liveSystemEnded(ctx, n) {
		if findings := p.consoleFailures(n); len(findings) > 0 {
			return report.Errorf(failureKind(n), "%s could not be installed: %s", n.Name, findings[0].Message).WithFindings(findings...).
				WithRemedy("The VM is still running. Run `upikit why` or `upikit logs %s` to investigate. Run `upikit up` to install it again.", n.Name)
		}
		select {
		case <-ctx.Done():
			return report.Classify(fmt.Errorf("wait for the install of %s: %w", n.Name, ctx.Err()), failureKind(n))
		case <-time.After(time.Second):
		}
	}
	return nil
}

// liveSystemEnded reports whether the live system has stopped. It returns false after an error, because libvirt may be
// restarting, which does not affect the guest.
func (p liveProvisioner) liveSystemEnded(ctx context.Context, n node) bool {
	var domain *vm.DomainInfo
	err := p.fleet.On(n.Host, func(hypervisor Hypervisor) (err error) {
		domain, err = hypervisor.FindDomain(ctx, n.DomainName(), nodeboot.Owner(n.Record))
		return err
	})
	return err == nil && (domain == nil || !domain.DirectKernel || domain.State == "off" || domain.State == "crashed")
}

// consoleFailures returns the fatal errors of an automatic install. It returns none for a manual install, where the
// user can simply try again.
func (p liveProvisioner) consoleFailures(n node) []report.Finding {
	if n.Boot == report.BootManual {
		return nil
	}
	return p.console.FatalOnConsole(n.Name)
}

func failureKind(n node) report.Kind {
	if n.Role == report.RoleWorker {
		return report.KindInstall
	}
	return report.KindBootstrap
}
