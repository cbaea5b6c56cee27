package cluster

import (
	"context"

	"github.com/upikit/upikit/report"
)

// Suspend pauses all nodes, saves their memory and stops the services. The next start resumes the nodes.
func Suspend(ctx context.Context, o Options) (report.Summary, error) {
	c := newCommand(ctx, o)
	defer c.close()
	s, err := c.openExisting(ctx, "suspend")
	if err != nil {
		return report.Summary{}, err
	}
	defer s.release()
	if err := s.requireInstalled(); err != nil {
		return report.Summary{}, err
	}
	if err := s.runtime.Memory.RequireSavable(ctx); err != nil {
		return report.Summary{}, err
	}
	s.noteInitialCertificates("resuming the cluster")
	startBy := s.runtime.Waiter.StartDeadline(ctx)
	outcomes, err := s.stop(ctx, false, s.runtime.Suspend())
	summary := s.summarise(outcomes)
	summary.StartBy = startBy
	summary.Suspended = s.cluster.Record().Suspended()
	return summary, err
}

// withColdFlag adds --cold to a command line, if the options have it.
func withColdFlag(o Options, line string) string {
	if o.Cold {
		return line + " --cold"
	}
	return line
}
