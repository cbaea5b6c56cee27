package cluster

import (
	"bytes"
	"context"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/csr"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/report"
)

// Milestone is something that can be waited for.
type Milestone string

// The milestones, in order.
const (
	MilestoneBootstrap Milestone = "bootstrap"
	MilestoneInstall   Milestone = "install"
	MilestoneNodes     Milestone = "nodes"
)

// Wait waits for a milestone and changes nothing. With a kubeconfig it works on any
// cluster; only the wait for nodes then needs the two files.
func Wait(ctx context.Context, o Options, kubeconfig string, milestone Milestone) error {
	began := time.Now()
	client, built, err := o.api(ctx, kubeconfig, milestone == MilestoneNodes)
	if err != nil {
		return err
	}
	limits := map[Milestone]time.Duration{MilestoneBootstrap: steps.BootstrapLimit, MilestoneInstall: steps.InstallLimit, MilestoneNodes: steps.NodesLimit}
	ctx, cancel := steps.WithLimit(ctx, limits[milestone])
	defer cancel()
	progress := o.waiting("wait-" + string(milestone))
	switch milestone {
	case MilestoneBootstrap:
		return client.WaitBootstrap(ctx, progress)
	case MilestoneInstall:
		if kubeconfig != "" {
			// The balancer of a cluster that upikit did not make is not known, so its routes are not checked.
			return client.WaitOperators(ctx, kube.Expectation{}, progress)
		}
		cluster, err := o.existing()
		if err != nil {
			return err
		}
		if err := steps.WaitInstall(ctx, client, cluster.Record(), progress); err != nil {
			return err
		}
		o.emitFindings(operatorWarnings(ctx, cluster))
		return nil
	default:
		return client.WaitNodes(ctx, built.Hostnames(), began, progress)
	}
}

// Approver applies the policy for certificate requests to the chosen cluster, or to the kubeconfig's.
func Approver(ctx context.Context, o Options, kubeconfig string) (csr.Approver, error) {
	client, built, err := o.api(ctx, kubeconfig, true)
	approver := csr.ForPlan(client, built)
	approver.Progress = o.waiting("csr")
	return approver, err
}

func (o Options) waiting(stepID string) kube.Progress {
	return func(seen string) { o.emit(report.Event{Type: report.EventWaiting, StepID: stepID, Message: seen}) }
}

func (o Options) api(ctx context.Context, kubeconfig string, needNodes bool) (*kube.Client, report.Plan, error) {
	if kubeconfig == "" {
		return o.ownAPI()
	}
	data, err := os.ReadFile(kubeconfig)
	if err != nil {
		return nil, report.Plan{}, report.Errorf(report.KindUsage, "read the kubeconfig: %w", err).
			WithRemedy("Give the auth/kubeconfig that `upikit render` or openshift-install wrote.")
	}
	// The files' warnings are about installing, and beside the point here.
	o.Events = nil
	_, built, err := o.standalone()
	if err != nil && needNodes {
		return nil, report.Plan{}, err
	}
	var via netip.Addr
	if err == nil && bytes.Contains(data, []byte(apiURL(built))) && !resolves(ctx, "api."+built.Domain) {
		via = built.Services
	}
	client, err := kube.Connect(data, via)
	return client, built, err
}

func (o Options) ownAPI() (*kube.Client, report.Plan, error) {
	cluster, err := o.existing()
	if err != nil {
		missing := report.Classify(err, report.KindOther)
		if len(missing.Findings) == 0 {
			missing.Remedy += " For a cluster that `up` did not make, give --kubeconfig."
		}
		return nil, report.Plan{}, missing
	}
	client, err := connectAPI(cluster)
	return client, cluster.Record().Plan, err
}

// connectAPI returns the admin's client for a cluster that upikit made.
func connectAPI(cluster *state.Cluster) (*kube.Client, error) {
	admin, err := cluster.AdminKubeconfig()
	if err != nil {
		return nil, err
	}
	return kube.Connect(admin, cluster.Record().Plan.Services)
}

func resolves(ctx context.Context, name string) bool {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	_, err := net.DefaultResolver.LookupHost(ctx, name)
	return err == nil
}
