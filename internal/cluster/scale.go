package cluster

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/kube/waits"
	"github.com/upikit/upikit/report"
)

// AddNodes is Up with more workers. The new number stands as that of --workers would.
func AddNodes(ctx context.Context, o Options, count int) (report.Summary, error) {
	c := begin(ctx, o)
	defer c.close()
	if count < 1 {
		return report.Summary{}, report.Errorf(report.KindUsage, "%d is not a number of workers to add", count)
	}
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return report.Summary{}, err
	}
	c.loader.Workers = new(len(cluster.Record().Plan.WithRole(report.RoleWorker)) + count)
	c.loader.WorkersSetBy = "upikit node add"
	return c.up(ctx, Pace{})
}

// RemoveNode is Up without that worker.
func RemoveNode(ctx context.Context, o Options, name string) (report.Summary, error) {
	c := begin(ctx, o)
	defer c.close()
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return report.Summary{}, err
	}
	record := cluster.Record()
	node, err := pickNode(record, name)
	if err != nil {
		return report.Summary{}, err
	}
	if node.Role != report.RoleWorker {
		return report.Summary{}, report.Errorf(report.KindUsage, "%s is no worker, and only workers can be removed", node.Name).
			WithRemedy("For a control plane of another size, change the install-config and run `upikit rebuild`.")
	}
	// Otherwise an earlier removal of it is taken up again.
	if _, planned := record.Plan.Node(node.Name); planned {
		c.loader.Workers = new(len(record.Plan.WithRole(report.RoleWorker)) - 1)
		c.loader.WorkersSetBy = "upikit node remove"
		c.loader.Without = node.Name
	}
	return c.up(ctx, Pace{})
}

// agreeToLosses asks before a plan is recorded that takes a node or a disk away.
func (s *session) agreeToLosses(ctx context.Context, next report.Plan) error {
	record := s.cluster.Record()
	if !record.Generation.AnyNodeBooted() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	// The steps report lost credentials. The question is asked all the same.
	connect := s.runtime.Waiter.Connect
	var losses []string
	dropped := false
	for _, old := range record.Plan.Members() {
		_, booted := record.Generation.Boots[old.Name]
		switch node, stays := next.Node(old.Name); {
		case booted && !stays:
			losses, dropped = append(losses, old.Name+" with all on its disks"+claimsOn(ctx, connect, old)), true
		case booted && len(node.ExtraDisksGiB) < len(old.ExtraDisksGiB):
			losses = append(losses, fmt.Sprintf("the last %d of the extra disks of %s, at its next start", len(old.ExtraDisksGiB)-len(node.ExtraDisksGiB), old.Name))
		}
	}
	if dropped {
		if err := keepRouters(ctx, connect, record.Plan, next); err != nil {
			return err
		}
	}
	if len(losses) == 0 {
		return nil
	}
	return s.ask("Delete %s?", strings.Join(losses, "; and "))
}

func claimsOn(ctx context.Context, connect func() (waits.API, error), node report.Node) string {
	if client, err := connect(); err == nil {
		switch claims, err := client.ClaimsOn(ctx, node.Hostname); {
		case len(claims) > 0:
			return ", which is the data of " + strings.Join(claims, ", ")
		case err == nil:
			return ""
		}
	}
	return " (the cluster could not be asked which claims have their data there)"
}

// keepRouters refuses a plan that leaves a router no node, since each takes its node's ports 80 and 443.
func keepRouters(ctx context.Context, connect func() (waits.API, error), now, next report.Plan) error {
	hosts := func(plan report.Plan) int {
		if plan.Schedulable {
			return len(plan.Members())
		}
		return len(plan.WithRole(report.RoleWorker))
	}
	// The installer's choice, unless the cluster says otherwise.
	replicas := min(2, hosts(now), len(now.WithRole(report.RoleMaster)))
	if client, err := connect(); err == nil {
		if actual, err := client.RouterReplicas(ctx); err == nil {
			replicas = actual
		}
	}
	if hosts(next) >= replicas {
		return nil
	}
	return report.Errorf(report.KindConfig, "the cluster's %d routers each need a node, and would be left %d", replicas, hosts(next)).
		WithRemedy("Add a worker first, or lower spec.replicas of the IngressController default.")
}
