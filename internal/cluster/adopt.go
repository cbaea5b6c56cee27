package cluster

import (
	"context"
	"strings"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// Adopt makes the record match the disks, once consent agrees. That resolves a conflict over newer data or a lost disk.
// It shuts the nodes down, and leaves them off.
func Adopt(ctx context.Context, o Options) (report.Summary, error) {
	c := begin(ctx, o)
	defer c.close()
	s, err := c.openExisting(ctx, "adopt")
	if err != nil {
		return report.Summary{}, err
	}
	defer s.release()
	adoption, err := s.runtime.Disks.PlanAdoption(ctx)
	if err != nil || len(adoption.Differences) == 0 {
		return s.summarise([]report.Step{}), err
	}
	for _, difference := range adoption.Differences {
		c.report.Note("", "%s", difference)
	}
	losses := "No data is lost."
	if len(adoption.Losses) > 0 {
		losses = "Then " + strings.Join(adoption.Losses, "; ") + "."
	}
	if err := c.ask("Shut cluster %s down, and keep its disks as they are now? %s", s.cluster.Record().Plan.Cluster, losses); err != nil {
		return report.Summary{}, err
	}
	if err := s.cluster.RequireSpace(); err != nil {
		return report.Summary{}, err
	}
	outcomes, err := s.stop(ctx, false, s.runtime.Adopt(func(r *state.Record) { s.keepWorkerCount(ctx, r) }))
	return s.summarise(outcomes), err
}

// keepWorkerCount makes the adopted workers count as if `node add` had made them, so that the next `up` keeps them.
// If the files cannot be used, that `up` asks before it deletes one.
func (s *session) keepWorkerCount(ctx context.Context, record *state.Record) {
	s.loader.Workers = new(len(record.Plan.WithRole(report.RoleWorker)))
	s.loader.WorkersSetBy = "upikit adopt"
	if _, built, err := s.ownFiles(ctx, *record); err == nil {
		record.Plan.WorkersSource = built.WorkersSource
		record.Plan.WorkersOverride = built.WorkersOverride
	}
}
