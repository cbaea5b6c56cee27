package cluster

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/diagnose/doctor"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// Stop shuts the nodes down, or powers them off if force is true, and then stops the services. A suspended
// cluster keeps its saved memory, unless force is true.
func Stop(ctx context.Context, o Options, force bool) (report.Summary, error) {
	c := newCommand(ctx, o)
	defer c.close()
	s, err := c.openExisting(ctx, "stop")
	if err != nil {
		return report.Summary{}, err
	}
	defer s.release()
	record := s.cluster.Record()
	if generation := record.Generation; generation.AnyNodeBooted() && generation.BootstrapComplete.IsZero() && record.Stopped.IsZero() {
		risk := "it may fail if you stop the cluster now"
		if record.Plan.InPlace() {
			risk = "it starts again from the beginning if you stop the node before it has written its disk"
		}
		if err := c.confirm("Bootstrap has not finished, and %s. Stop anyway?", risk); err != nil {
			return report.Summary{}, err
		}
	}
	if err := s.endDrill(ctx); err != nil {
		// A drill must not prevent the cluster from stopping.
		failure := report.Classify(err, report.KindHost)
		c.report.Warn(warning.DrillRunning, failure.Message, failure.Remedy)
	}
	if slices.ContainsFunc(record.Plan.Members(), func(n report.Node) bool { return n.External }) {
		c.report.Note("", "you must shut down the external machines yourself; the services keep running because those machines need them")
	}
	s.noteInitialCertificates("starting the cluster")
	startBy := s.runtime.Waiter.StartDeadline(ctx)
	outcomes, err := s.stop(ctx, false, s.runtime.Stop(force))
	summary := s.summarise(outcomes)
	summary.Unfinished = record.Generation.NodesComplete.IsZero()
	summary.Suspended = s.cluster.Record().Suspended()
	if record.Generation.AnyNodeBooted() {
		summary.StartBy = startBy
	}
	return summary, err
}

// noteInitialCertificates tells the user when an action becomes slower, if the cluster is less than a day old. Such a
// cluster still has its initial certificates, and must renew them first if it starts after they have expired.
func (s *session) noteInitialCertificates(action string) {
	generation := s.cluster.Record().Generation
	expiry := generation.Rendered.Add(24 * time.Hour)
	if !generation.BootstrapComplete.IsZero() && time.Now().Before(expiry) {
		s.report.Note("", "the 24-hour certificates from the install expire at %s; after that time, %s is slower, because they must be renewed first",
			expiry.Local().Format("2006-01-02 15:04"), action)
	}
}

// stop marks the cluster as stopped and then runs the steps. The mark comes first, so that nodes that shut down are not
// reported as failures.
func (s *session) stop(ctx context.Context, resume bool, list []engine.Step) ([]report.Step, error) {
	// Ignore the error: a full disk must not prevent the cluster from stopping.
	_ = s.cluster.Update(func(r *state.Record) {
		r.Resume = resume
		if r.Stopped.IsZero() {
			r.Stopped = time.Now().UTC()
		}
	})
	return s.run(ctx, list)
}

// Start starts or resumes an installed cluster, and waits until it is healthy.
func Start(ctx context.Context, o Options) (report.Summary, error) {
	c := newCommand(ctx, o)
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
	if err := s.endDrill(ctx); err != nil {
		return report.Summary{}, err
	}
	if err := s.applyNodeSizes(); err != nil {
		return report.Summary{}, err
	}
	return s.runStart(ctx, nil)
}

func (s *session) requireInstalled() error {
	record := s.cluster.Record()
	unbooted := func(node report.Node) bool { return record.Generation.Boots[node.Name].At.IsZero() }
	if record.Generation.NodesComplete.IsZero() || slices.ContainsFunc(record.Plan.Members(), unbooted) {
		return notInstalledError(record)
	}
	return nil
}

func notInstalledError(record state.Record) error {
	return report.Errorf(report.KindUsage, "cluster %s has not finished installing", record.Plan.Cluster).
		WithRemedy("Run `upikit up` to continue the installation.")
}

// RestartNode shuts one node down and starts it again, with the CPUs, memory, disks and devices that the input files
// specify.
func RestartNode(ctx context.Context, o Options, name string) (report.Summary, error) {
	c := newCommand(ctx, o)
	defer c.close()
	s, err := c.openExisting(ctx, "node restart")
	if err != nil {
		return report.Summary{}, err
	}
	defer s.release()
	record := s.cluster.Record()
	node, err := findNode(record, name)
	if err := cmp.Or(err, s.requireInstalled()); err != nil {
		return report.Summary{}, err
	}
	_, planned := record.Plan.Node(node.Name)
	switch {
	case node.External:
		return report.Summary{}, report.Errorf(report.KindUsage, "%s is an external machine, so upikit cannot restart it", node.Name).
			WithRemedy("Run `upikit ssh %s -- sudo reboot`.", node.Name)
	case node.Role == report.RoleBootstrap || !planned:
		return report.Summary{}, report.Errorf(report.KindUsage, "%s is no longer one of the cluster's nodes", node.Name).
			WithRemedy("Run `upikit status` to list the nodes.")
	case record.Suspended():
		return report.Summary{}, report.Errorf(report.KindUsage, "cluster %s is suspended", record.Plan.Cluster).
			WithRemedy("Run `upikit start` first.")
	case !record.Stopped.IsZero():
		return report.Summary{}, report.Errorf(report.KindUsage, "cluster %s is stopped", record.Plan.Cluster).
			WithRemedy("Run `upikit start`. It also applies any CPU, memory, disk and device changes to every node.")
	}
	// Before shutting the node down, check everything that could prevent it from starting again.
	if err := s.runtime.Disks.RequireStartable(ctx); err != nil {
		return report.Summary{}, err
	}
	if err := s.applyNodeSizes(); err != nil {
		return report.Summary{}, err
	}
	if err := s.requireHardware(ctx, node.Name); err != nil {
		return report.Summary{}, err
	}
	s.outcome.ResumeWith("node restart " + node.Name)
	outcomes, err := s.run(ctx, s.runtime.StopNode(node.Name))
	if err != nil {
		return report.Summary{}, err
	}
	return s.runStart(ctx, outcomes)
}

// requireHardware returns an error if the hypervisor cannot provide a node's optional hardware.
func (s *session) requireHardware(ctx context.Context, name string) error {
	subject := doctor.Subject{Record: s.cluster.Record(), Emulate: s.settings.Emulate, Hosts: s.runtime.Fleet.Connect}
	// The other nodes keep running, so their hardware does not matter.
	subject.Record.Plan.Nodes = slices.DeleteFunc(slices.Clone(subject.Record.Plan.Nodes), func(n report.Node) bool { return n.Name != name })
	findings := doctor.Run(ctx, subject, doctor.HardwareNames(), s.options.SkipChecks).Findings()
	if !slices.ContainsFunc(findings, func(f report.Finding) bool { return f.Severity == report.SeverityError }) {
		return nil
	}
	return report.Errorf(report.KindHost, "%s could not start again, so it was not shut down", name).WithFindings(findings...).
		WithRemedy("Fix each error and run `upikit node restart %s` again.", name)
}

// applyNodeSizes copies CPUs, memory, additional disks, an added TPM and host devices from the input files to the record.
// A start can apply these changes without losing data.
func (s *session) applyNodeSizes() error {
	return s.cluster.Update(func(r *state.Record) {
		r.Plan.Nodes = slices.Clone(r.Plan.Nodes)
		for i, node := range r.Plan.Nodes {
			if desired, planned := s.desired.Node(node.Name); planned {
				node.CPUs = desired.CPUs
				node.MemoryMiB = desired.MemoryMiB
				node.TPM = desired.TPM || r.Generation.Boots[node.Name].TPM
				node.HostDevices = desired.HostDevices
				if len(desired.ExtraDisksGiB) > len(node.ExtraDisksGiB) {
					node.ExtraDisksGiB = desired.ExtraDisksGiB
				}
				r.Plan.Nodes[i] = node
			}
		}
	})
}

// runStart runs the start steps. The summary lists the outcomes in before, followed by the new ones.
func (s *session) runStart(ctx context.Context, before []report.Step) (report.Summary, error) {
	s.outcome.ResumeWith(withColdFlag(s.options, "start"))
	if err := s.cluster.Update(func(r *state.Record) { r.Settings = s.settings }); err != nil {
		return report.Summary{}, s.outcome.SetResult(ctx, err)
	}
	outcomes, err := s.converge(ctx, s.runtime.Start())
	if err != nil {
		classified := report.Classify(err, report.KindOther)
		if classified.Remedy == "" {
			classified.Remedy = "Run `upikit why` to find the likely cause, or run `upikit start` to continue waiting."
		}
		return report.Summary{}, classified
	}
	return s.summariseRunning(ctx, append(before, outcomes...)), nil
}
