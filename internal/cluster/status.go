package cluster

import (
	"context"
	"errors"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/diagnose"
	"github.com/upikit/upikit/internal/diagnose/observe"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// Status returns the current status of the cluster. It takes no lock, so it works while `up` is running.
func Status(ctx context.Context, o Options) (report.Status, error) {
	c := newCommand(ctx, o)
	defer c.close()
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return report.Status{}, err
	}
	observer := observe.Observer{State: cluster, Libvirt: c.libvirt.Get}
	status := observer.Status(ctx)
	if status.APIAnswers {
		updateRelease(ctx, c, &status.Cluster, cluster)
	}
	addCommands(&status, cluster)
	return *diagnose.PublicStatus(status, config.RecordedRedactor(cluster).String), nil
}

// addCommands adds the running command to the status or, if there is none, the failed ones. A running command may be
// about to finish their work.
func addCommands(status *report.Status, cluster *state.Cluster) {
	commands, err := cluster.UnfinishedCommands()
	if err != nil {
		status.Unobserved = append(status.Unobserved, "the result of the last command: "+err.Error())
	}
	if len(commands) > 0 && commands[len(commands)-1].State == report.CommandRunning {
		status.RunningCommand = &commands[len(commands)-1]
	} else {
		status.FailedCommands = commands
	}
}

// List returns every cluster in the state directory. It reads the records, and asks each running cluster for its release.
func List(ctx context.Context, o Options) ([]report.Cluster, error) {
	c := newCommand(ctx, o)
	defer c.close()
	names, err := c.store.Names()
	clusters := []report.Cluster{}
	for _, name := range names {
		switch cluster, err := c.store.Read(name); {
		case err == nil:
			clusters = append(clusters, cluster.Record().Summary())
		case !errors.Is(err, state.ErrNoCluster):
			problem := report.Classify(err, report.KindHost)
			c.report.Findings(report.Finding{Severity: report.SeverityWarning, ID: string(warning.StateDamaged), Message: problem.Message, Remedy: problem.Remedy})
			clusters = append(clusters, report.Cluster{Name: name, Phase: report.PhaseDamaged})
		}
	}
	updateListedReleases(ctx, c, clusters)
	return clusters, err
}
