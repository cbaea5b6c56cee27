package cluster

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// Stop shuts the nodes down, or with force cuts their power, and then stops the services.
func Stop(ctx context.Context, o Options, force bool) (report.Summary, error) {
	c := begin(ctx, o)
	defer c.close()
	s, err := c.openExisting(ctx, "stop")
	if err != nil {
		return report.Summary{}, err
	}
	defer s.release()
	record := s.cluster.Record()
	if generation := record.Generation; generation.AnyNodeBooted() && generation.BootstrapComplete.IsZero() && record.Stopped.IsZero() {
		if err := c.ask("Bootstrap has not finished, and may not be able to after a stop. Stop anyway?"); err != nil {
			return report.Summary{}, err
		}
	}
	if slices.ContainsFunc(record.Plan.Members(), func(n report.Node) bool { return n.External }) {
		c.report.Note("", "the external machines are yours to shut down; the services stay, for them")
	}
	startBy := s.runtime.Waiter.StartBy(ctx)
	outcomes, err := s.stop(ctx, false, s.runtime.Stop(force))
	summary := s.summarise(outcomes)
	summary.Unfinished = record.Generation.NodesComplete.IsZero()
	if record.Generation.AnyNodeBooted() {
		summary.StartBy = startBy
	}
	return summary, err
}

// stop marks the cluster first, so that nobody takes nodes that go off for a fault.
func (s *session) stop(ctx context.Context, resume bool, list []engine.Step) ([]report.Step, error) {
	// A full disk must not keep a cluster running.
	_ = s.cluster.Update(func(r *state.Record) {
		r.Resume = resume
		if r.Stopped.IsZero() {
			r.Stopped = time.Now().UTC()
		}
	})
	return s.run(ctx, list)
}

// Start brings an installed cluster back, and waits until it is healthy.
func Start(ctx context.Context, o Options) (report.Summary, error) {
	c := begin(ctx, o)
	defer c.close()
	return c.start(ctx)
}

func (c *command) start(ctx context.Context) (report.Summary, error) {
	s, err := c.openExisting(ctx, "start")
	if err != nil {
		return report.Summary{}, err
	}
	defer s.release()
	if err := s.requireInstalled(); err != nil {
		return report.Summary{}, err
	}
	if err := s.adoptSizes(); err != nil {
		return report.Summary{}, err
	}
	return s.runStart(ctx, nil)
}

func (s *session) requireInstalled() error {
	record := s.cluster.Record()
	unbooted := func(node report.Node) bool { return record.Generation.Boots[node.Name].At.IsZero() }
	if record.Generation.NodesComplete.IsZero() || slices.ContainsFunc(record.Plan.Members(), unbooted) {
		return report.Errorf(report.KindUsage, "cluster %s has not finished installing", record.Plan.Cluster).WithRemedy("Run `upikit up`, which starts it and goes on.")
	}
	return nil
}

// RestartNode shuts one node down and starts it again, which gives it the size that the files ask for.
func RestartNode(ctx context.Context, o Options, name string) (report.Summary, error) {
	c := begin(ctx, o)
	defer c.close()
	s, err := c.openExisting(ctx, "node restart")
	if err != nil {
		return report.Summary{}, err
	}
	defer s.release()
	record := s.cluster.Record()
	node, err := pickNode(record, name)
	if err := cmp.Or(err, s.requireInstalled()); err != nil {
		return report.Summary{}, err
	}
	_, planned := record.Plan.Node(node.Name)
	switch {
	case node.External:
		return report.Summary{}, report.Errorf(report.KindUsage, "%s is external, so upikit cannot restart it", node.Name).WithRemedy("Run `upikit ssh %s -- sudo reboot`.", node.Name)
	case node.Role == report.RoleBootstrap || !planned:
		return report.Summary{}, report.Errorf(report.KindUsage, "%s is no longer one of the cluster's nodes", node.Name).WithRemedy("`upikit status` lists them.")
	case !record.Stopped.IsZero():
		return report.Summary{}, report.Errorf(report.KindUsage, "cluster %s is stopped", record.Plan.Cluster).WithRemedy("Run `upikit start`, which also gives every node its new size.")
	}
	// All that could keep the node from starting again is checked while it still runs.
	if err := s.runtime.Disks.RequireStartable(ctx); err != nil {
		return report.Summary{}, err
	}
	if err := s.adoptSizes(); err != nil {
		return report.Summary{}, err
	}
	outcomes, err := s.run(ctx, s.runtime.StopNode(node.Name))
	if err != nil {
		return report.Summary{}, err
	}
	return s.runStart(ctx, outcomes)
}

// adoptSizes takes from the files what a start can apply and that loses nothing.
func (s *session) adoptSizes() error {
	return s.cluster.Update(func(r *state.Record) {
		r.Plan.Nodes = slices.Clone(r.Plan.Nodes)
		for i, node := range r.Plan.Nodes {
			if asked, planned := s.asked.Node(node.Name); planned {
				node.CPUs = asked.CPUs
				node.MemoryMiB = asked.MemoryMiB
				if len(asked.ExtraDisksGiB) > len(node.ExtraDisksGiB) {
					node.ExtraDisksGiB = asked.ExtraDisksGiB
				}
				r.Plan.Nodes[i] = node
			}
		}
	})
}

// runStart adds its steps to those done before.
func (s *session) runStart(ctx context.Context, before []report.Step) (report.Summary, error) {
	if err := s.cluster.Update(func(r *state.Record) { r.Settings = s.settings }); err != nil {
		return report.Summary{}, err
	}
	outcomes, err := s.converge(ctx, s.runtime.Start())
	if err != nil {
		classified := report.Classify(err, report.KindOther)
		if classified.Remedy == "" {
			classified.Remedy = "`upikit why` names the likely cause, and `upikit start` goes on waiting."
		}
		return report.Summary{}, classified
	}
	return s.summariseRunning(ctx, append(before, outcomes...)), nil
}
