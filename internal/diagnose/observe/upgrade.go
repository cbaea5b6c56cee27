package observe

import (
	"context"

	"github.com/upikit/upikit/internal/diagnose"
	"github.com/upikit/upikit/internal/kube/upgrade"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// observeUpgrade reads an installed cluster's unfinished upgrade. If that fails, it keeps the previous data in seen.
func (o *Observer) observeUpgrade(ctx context.Context, record state.Record, seen apiObservation) apiObservation {
	if seen.apiErr != nil || record.Generation.InstallComplete.IsZero() {
		return seen
	}
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	cluster, err := upgrade.ReadUnfinished(ctx, o.client)
	seen.upgradeErr = err
	if err == nil {
		seen.upgrade = cluster
	}
	return seen
}

func (s observation) upgradeEvidence() diagnose.Upgrade {
	var evidence diagnose.Upgrade
	if s.upgrade == nil && !s.record.Generation.Upgrade.Begun() {
		return evidence
	}
	evidence.WayBack, _ = s.record.WayBack()
	if s.upgrade == nil {
		return evidence
	}
	target, _ := s.upgrade.Target()
	evidence.Progress = s.upgrade.Progress(target)
	evidence.Stalls = s.upgrade.Stalls(s.record.Generation.LastBoot(s.record.Plan.Nodes))
	return evidence
}

func (s observation) upgradeStatus() *report.UpgradeStatus {
	if s.upgrade == nil {
		return nil
	}
	evidence := s.upgradeEvidence()
	status := &report.UpgradeStatus{To: evidence.Progress.Target.String(), Progress: evidence.Progress.Summary()}
	for _, stall := range evidence.Stalls {
		status.Stalls = append(status.Stalls, stall.Message)
	}
	return status
}
