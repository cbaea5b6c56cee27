package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/olm"
	"github.com/upikit/upikit/internal/kube/upgrade"
	"github.com/upikit/upikit/internal/kube/waits"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
)

// unblockLimit is how long a cluster has to recover from the restart for the snapshot, or from the previous hop.
const unblockLimit = 15 * time.Minute

// follow runs the steps of one hop, and records the new release. request is nil if the cluster has already been asked.
func (u *upgradeRun) follow(ctx context.Context, target upgrade.Release, request func(context.Context) error) error {
	err := u.converge(ctx, steps.Upgrade(steps.UpgradeTasks{
		Target: u.record().Generation.Upgrade.To, Request: request,
		Wait: func(ctx context.Context) error { return u.wait(ctx, target) },
	}))
	if err != nil {
		return err
	}
	if err := u.observe(ctx); err != nil {
		return err
	}
	if next := u.record().Generation.Upgrade; next.Begun() && next.To != releaseOf(u.versions.Running.Version).Name {
		return report.Errorf(report.KindUnsettled, "the cluster runs %s, but someone has requested another upgrade, to %s", u.record().RunningVersion(), next.To).
			WithRemedy("Run `upikit upgrade` to follow that upgrade.")
	}
	return nil
}

// request checks the cluster once more, because `force` would skip its own checks, and then asks it to upgrade.
func (u *upgradeRun) request(ctx context.Context, hop upgradeHop, confirmed state.Upgrade) error {
	u.sources.PrepareImageCache(ctx, hop.Image)
	found, err := u.awaitUnblocked(ctx, hop)
	if err != nil {
		return err
	}
	for _, gate := range found.Gates {
		if !slices.Contains(confirmed.Gates, gate.Name) {
			return report.Errorf(report.KindUnsettled, "the cluster has a new admin gate, %s, so the upgrade was not requested", gate.Name).
				WithRemedy("Run `upikit %s` to read the gate and continue.", u.planner.options.resumeLine())
		}
	}
	if err := u.session.cluster.Update(func(r *state.Record) { r.Generation.Upgrade.Requested = time.Now().UTC() }); err != nil {
		return err
	}
	client := u.planner.client
	force := hop.signature == nil
	err = kube.Retry(ctx, unblockLimit, u.session.report.Waiting(stepid.RequestUpgrade), func() error {
		if !force {
			if err := upgrade.AddSignature(ctx, client, hop.Image, hop.signature); err != nil {
				return err
			}
		}
		for _, gate := range found.Gates {
			if err := upgrade.Acknowledge(ctx, client, gate.Name); err != nil {
				return err
			}
			u.session.report.Note(stepid.RequestUpgrade, "acknowledged the admin gate %s", gate.Name)
		}
		return upgrade.Request(ctx, client, hop.target(), force)
	})
	if err != nil {
		return u.withWayBack(err, "To try again")
	}
	u.session.report.Note(stepid.RequestUpgrade, "requested %s (force: %t)", hop.Image, force)
	return nil
}

// awaitUnblocked waits until nothing blocks a hop, and returns the last check.
func (u *upgradeRun) awaitUnblocked(ctx context.Context, hop upgradeHop) (upgrade.Preflight, error) {
	var found upgrade.Preflight
	err := kube.Retry(ctx, unblockLimit, u.session.report.Waiting(stepid.RequestUpgrade), func() error {
		latest, err := upgrade.Check(ctx, u.planner.client, hop.target())
		if err != nil {
			return err
		}
		found = latest
		if len(found.Blockers) > 0 {
			return kube.NotReadyError("waiting, because " + u.planner.redact(found.Blockers[0].Message))
		}
		return nil
	})
	if err != nil && len(found.Blockers) > 0 {
		return found, blockedError(hop, u.planner.findings(report.SeverityError, found.Blockers...))
	}
	return found, err
}

func blockedError(hop upgradeHop, blockers []report.Finding) error {
	return report.Errorf(report.KindUnsettled, "the upgrade to %s is blocked, and was not requested", hop.To).WithFindings(blockers...).
		WithRemedy("Fix each error, and run the command again.")
}

// wait follows the upgrade to its end, and approves certificate requests meanwhile. The session's diagnosis reports any stall.
func (u *upgradeRun) wait(ctx context.Context, target upgrade.Release) error {
	s := u.session
	redact := u.planner.redact
	var progress upgrade.Progress
	limit := upgrade.Limit(len(u.record().Plan.Members()))
	err := s.runtime.Waiter.Wait(ctx, stepid.WaitUpgrade, limit, func(ctx context.Context, _ waits.API, waiting kube.Progress) (err error) {
		progress, err = upgrade.Watcher{
			Client: u.planner.client, Target: target,
			Started: u.record().Generation.LastBoot(u.record().Plan.Nodes),
			Waiting: func(line string) { waiting(redact(line)) },
			Note:    func(line string) { s.report.Note(stepid.WaitUpgrade, "%s", redact(line)) },
		}.Wait(ctx)
		return err
	})
	switch {
	case errors.Is(err, upgrade.ErrRefused) && !u.record().Generation.Upgrade.Foreign():
		return u.withdraw(ctx, err)
	case errors.Is(err, upgrade.ErrReplaced):
		return u.withWayBack(err, "To follow the other upgrade if there is one, or else to request a release again")
	case err != nil:
		return u.withWayBack(err, "To keep waiting")
	}
	for _, pool := range progress.Paused {
		s.report.Findings(upgrade.PausedPool(pool).Finding(report.SeverityWarning))
	}
	return nil
}

// withdraw takes back a request that the cluster has refused, so that the upgrade cannot begin later with nobody watching.
func (u *upgradeRun) withdraw(ctx context.Context, refusal error) error {
	if withdrawn, err := upgrade.Withdraw(ctx, u.planner.client); err != nil || !withdrawn {
		return u.withWayBack(refusal, "To keep waiting")
	}
	// If this fails, the next command sees that the cluster has no request.
	_ = u.session.cluster.Update(func(r *state.Record) { r.Generation.Upgrade.Requested = time.Time{} })
	return u.withWayBack(refusal, "upikit has withdrawn the request. To try again")
}

// withWayBack adds the commands that continue and undo the upgrade to an error, and redacts secrets from it.
func (u *upgradeRun) withWayBack(err error, toContinue string) error {
	failure := report.Classify(err, report.KindUnsettled)
	failure.Message = u.planner.redact(failure.Message)
	failure.Findings = slices.Clone(failure.Findings)
	for i, finding := range failure.Findings {
		failure.Findings[i] = redactFinding(finding, u.planner.redact)
	}
	failure.Remedy = strings.TrimSpace(fmt.Sprintf("%s %s, run `upikit %s`. %s",
		failure.Remedy, toContinue, u.planner.options.resumeLine(), wayBack(u.record())))
	return failure
}

// wayBack returns a sentence with the command that undoes the upgrade.
func wayBack(record state.Record) string {
	snapshot, exists := record.WayBack()
	if !exists {
		return "There is no snapshot of " + record.Generation.Upgrade.From + " to go back to."
	}
	return "To go back, run `upikit snapshot restore " + snapshot + "`."
}

// catalogUpdate is the task that moves the OKDerators catalog to the cluster's version. It leaves the other add-ons alone,
// because lab.yaml may have edits that the user has not applied yet.
type catalogUpdate struct {
	client  *kube.Client
	version string
	report  engine.Reporter
}

func (c catalogUpdate) Check(ctx context.Context) engine.Result {
	image, apply, err := olm.CatalogUpdate(ctx, c.client, c.version)
	switch {
	case err != nil:
		return engine.Drifted("check the catalog again, because the check failed: %v", err)
	case apply == nil:
		return engine.Done()
	}
	return engine.Pending("change the catalog okderators to %s", image)
}

func (c catalogUpdate) Apply(ctx context.Context) error {
	err := kube.Retry(ctx, upgradeReadLimit, c.report.Waiting(stepid.Catalog), func() error {
		_, apply, err := olm.CatalogUpdate(ctx, c.client, c.version)
		if apply == nil {
			return err
		}
		return apply(ctx)
	})
	if err != nil {
		return report.Errorf(report.KindOther, "the cluster is upgraded, but its catalog is not: %w", err).WithRemedy("Run `upikit upgrade` to try again.")
	}
	return nil
}
