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
	"github.com/upikit/upikit/internal/kube/waits"
	"github.com/upikit/upikit/internal/steps/engine"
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
	c := begin(ctx, o)
	defer c.close()
	began := time.Now()
	client, built, err := c.api(ctx, kubeconfig, milestone == MilestoneNodes)
	if err != nil {
		return err
	}
	limits := map[Milestone]time.Duration{MilestoneBootstrap: waits.BootstrapLimit, MilestoneInstall: waits.InstallLimit, MilestoneNodes: waits.NodesLimit}
	ctx, cancel := engine.WithLimit(ctx, limits[milestone])
	defer cancel()
	progress := c.report.Waiting(engine.ID("wait-" + milestone))
	switch milestone {
	case MilestoneBootstrap:
		return client.WaitBootstrap(ctx, progress)
	case MilestoneInstall:
		if kubeconfig != "" {
			// The balancer of a cluster that upikit did not make is not known, so its routes are not checked.
			return client.WaitOperators(ctx, kube.Expectation{}, progress)
		}
		cluster, err := c.loader.Existing(ctx)
		if err != nil {
			return err
		}
		if err := waits.ForInstall(ctx, waits.Client{Client: client}, cluster.Record(), progress); err != nil {
			return err
		}
		c.report.Findings(c.operatorWarnings(ctx, cluster)...)
		return nil
	default:
		return client.WaitNodes(ctx, built.Hostnames(), began, progress)
	}
}

// Approver applies the policy for certificate requests to the chosen cluster, or to the kubeconfig's.
func Approver(ctx context.Context, o Options, kubeconfig string) (csr.Approver, error) {
	c := begin(ctx, o)
	defer c.close()
	client, built, err := c.api(ctx, kubeconfig, true)
	approver := csr.ForPlan(client, built)
	approver.Progress = c.report.Waiting("csr")
	return approver, err
}

func (c *command) api(ctx context.Context, kubeconfig string, needNodes bool) (*kube.Client, report.Plan, error) {
	if kubeconfig == "" {
		return c.ownAPI(ctx)
	}
	data, err := os.ReadFile(kubeconfig)
	if err != nil {
		return nil, report.Plan{}, report.Errorf(report.KindUsage, "read the kubeconfig: %w", err).
			WithRemedy("Give the auth/kubeconfig that `upikit render` or openshift-install wrote.")
	}
	// The files' warnings are about installing, and beside the point here.
	_, built, _, err := c.standalone(ctx)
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

func (c *command) ownAPI(ctx context.Context) (*kube.Client, report.Plan, error) {
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		missing := report.Classify(err, report.KindOther)
		if len(missing.Findings) == 0 {
			missing.Remedy += " For a cluster that `up` did not make, give --kubeconfig."
		}
		return nil, report.Plan{}, missing
	}
	client, err := waits.Connect(cluster)
	return client.Client, cluster.Record().Plan, err
}

func resolves(ctx context.Context, name string) bool {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	_, err := net.DefaultResolver.LookupHost(ctx, name)
	return err == nil
}
