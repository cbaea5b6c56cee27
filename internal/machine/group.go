package machine

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// Membership is what the cluster's API knows of the nodes.
type Membership interface {
	// JoinedHostnames is empty if the API does not answer.
	JoinedHostnames(ctx context.Context) []string
	// TookOver asks once whether the control plane no longer needs the bootstrap node.
	TookOver(ctx context.Context) bool
}

// Console reads the nodes' serial logs. It is for one goroutine.
type Console interface {
	// FatalOnConsole gives what a running node has printed, since its last start, that it will not get over.
	FatalOnConsole(node string) []report.Finding
}

// Group is the task that makes and starts the nodes of one role.
type Group struct {
	Fleet      Fleet
	Role       report.Role
	Membership Membership
	NewConsole func() Console
	Report     engine.Reporter
}

// provisioner is one way in which a node gets its operating system.
type provisioner interface {
	check(ctx context.Context, n node) engine.Result
	// start returns once the node needs only time. If it is still being installed, finish waits for that.
	start(ctx context.Context, n node) (finish func(context.Context) error, err error)
}

// provisioners returns the function that chooses each node's provisioner.
func (g Group) provisioners(ctx context.Context) func(node) provisioner {
	joined := sync.OnceValue(func() []string { return g.Membership.JoinedHostnames(ctx) })
	return func(n node) provisioner {
		switch {
		case n.External:
			return externalProvisioner{fleet: g.Fleet, report: g.Report, joined: joined}
		case n.Installs():
			return liveProvisioner{fleet: g.Fleet, report: g.Report, console: g.NewConsole()}
		default:
			return imageProvisioner{fleet: g.Fleet}
		}
	}
}

// desiredNodes lists the role's nodes that should run.
func (g Group) desiredNodes(ctx context.Context) (inventory, []node, error) {
	if g.Role == report.RoleBootstrap && !g.Fleet.State.Record().Generation.BootstrapComplete.IsZero() {
		return inventory{}, nil, nil
	}
	inv, err := g.Fleet.inventory(ctx)
	if err != nil {
		return inv, nil, err
	}
	nodes := inv.nodes(inv.record.Plan.WithRole(g.Role))
	// A bootstrap node may finish, and then be switched off, while no `up` is watching.
	nodes = slices.DeleteFunc(nodes, func(n node) bool {
		return n.Role == report.RoleBootstrap && n.booted() && !n.running() && g.Membership.TookOver(ctx)
	})
	return inv, nodes, nil
}

// Check compares each node with libvirt.
func (g Group) Check(ctx context.Context) engine.Result {
	inv, nodes, err := g.desiredNodes(ctx)
	if err != nil {
		return engine.Unknown(err)
	}
	if err := inv.requireRecorded(); err != nil {
		return engine.Conflict(err)
	}
	provisionerOf := g.provisioners(ctx)
	var results []engine.Result
	for _, n := range nodes {
		results = append(results, provisionerOf(n).check(ctx, n))
		for _, device := range n.addedDevices() {
			results = append(results, engine.Note("%s keeps the added %s", n.Name, device))
		}
	}
	return engine.Merge(results...)
}

// Apply starts the nodes that need it, and then waits for those that are being installed.
func (g Group) Apply(ctx context.Context) error {
	inv, nodes, err := g.desiredNodes(ctx)
	if err != nil {
		return err
	}
	if err := inv.requireRecorded(); err != nil {
		return err
	}
	provisionerOf := g.provisioners(ctx)
	nodes = slices.DeleteFunc(nodes, func(n node) bool { return provisionerOf(n).check(ctx, n).State == report.StepDone })
	// One node's failure cancels no other's start, which would leave it unknown whether that one booted.
	var starts errgroup.Group
	starts.SetLimit(maxParallel)
	if slices.ContainsFunc(nodes, func(n node) bool { return n.External }) {
		// The instructions for external machines are printed in the plan's order.
		starts.SetLimit(1)
	}
	finishes := make([]func(context.Context) error, len(nodes))
	for i, n := range nodes {
		starts.Go(func() (err error) {
			finishes[i], err = provisionerOf(n).start(ctx, n)
			return err
		})
	}
	if err := starts.Wait(); err != nil {
		return err
	}
	waits, ctx := errgroup.WithContext(ctx)
	for _, finish := range finishes {
		if finish != nil {
			waits.Go(func() error { return finish(ctx) })
		}
	}
	return waits.Wait()
}
