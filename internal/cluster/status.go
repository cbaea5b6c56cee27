package cluster

import (
	"context"
	"errors"

	"github.com/upikit/upikit/internal/diagnose/gather"
	"github.com/upikit/upikit/internal/diagnose/observe"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// Status looks at the cluster now. It takes no lock, so it works beside a running `up`.
func Status(ctx context.Context, o Options) (report.Status, error) {
	cluster, err := o.existing()
	if err != nil {
		return report.Status{}, err
	}
	libvirt := connect(ctx, cluster.Record().Libvirt.URI)
	defer libvirt.close()
	observer := observe.Observer{State: cluster, Libvirt: libvirt.at}
	return *publicStatus(observer.Status(ctx), gather.Redactor(cluster).String), nil
}

// List gives every cluster in the state directory, by its record alone.
func List(o Options) ([]report.Cluster, error) {
	names, err := o.store().Names()
	clusters := []report.Cluster{}
	for _, name := range names {
		switch cluster, err := o.store().Read(name); {
		case err == nil:
			clusters = append(clusters, cluster.Record().Summary())
		case !errors.Is(err, state.ErrNoCluster):
			problem := report.Classify(err, report.KindHost)
			o.emitFindings([]report.Finding{{Severity: report.SeverityWarning, Message: problem.Message, Remedy: problem.Remedy}})
			clusters = append(clusters, report.Cluster{Name: name, Phase: report.PhaseDamaged})
		}
	}
	return clusters, err
}
