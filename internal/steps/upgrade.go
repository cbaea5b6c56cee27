package steps

import (
	"context"
	"slices"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/waits"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
)

func connectKube(cluster *state.Cluster) (*kube.Client, error) {
	client, err := waits.Connect(cluster)
	return client.Client, err
}

// PowerOn lists the steps of Start without the waits. During an upgrade, the nodes and the operators are not ready until
// it has finished.
func (r Runtime) PowerOn() []engine.Step {
	return slices.DeleteFunc(r.Start(), func(s engine.Step) bool {
		return s.ID == stepid.WaitNodes || s.ID == stepid.WaitInstall || s.ID == stepid.RemoveWorkers
	})
}

// UpgradeTasks is the work of one hop of an upgrade.
type UpgradeTasks struct {
	// Target is the name of the release.
	Target string
	// Request is nil if the cluster has already been asked.
	Request, Wait func(context.Context) error
}

// Upgrade lists the steps that ask the cluster to upgrade, and wait until it has.
func Upgrade(tasks UpgradeTasks) []engine.Step {
	request := withTask(newStep(stepid.RequestUpgrade, "Request the upgrade", report.KindUnsettled),
		alwaysPending("ask the cluster to upgrade to "+tasks.Target, tasks.Request))
	wait := withTask(newStep(stepid.WaitUpgrade, "Wait for the upgrade", report.KindUnsettled, stepid.RequestUpgrade),
		alwaysPending("wait until every operator and node runs "+tasks.Target, tasks.Wait))
	if tasks.Request == nil {
		return []engine.Step{wait}
	}
	return []engine.Step{request, wait}
}

// AfterUpgrade lists the steps that bring oc and the operators' catalog to the cluster's new release.
func AfterUpgrade(client, catalog engine.Task) []engine.Step {
	return []engine.Step{
		withTask(newStep(stepid.Client, "Download the new oc", report.KindOther), client),
		withTask(newStep(stepid.Catalog, "Update the operators' catalog", report.KindOther), catalog),
	}
}
