package machine

import (
	"context"
	"os"
	"slices"

	"github.com/upikit/upikit/internal/machine/nodeboot"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
)

// externalProvisioner tells the user how to install a machine that upikit does not create.
type externalProvisioner struct {
	fleet  Fleet
	report engine.Reporter
	// joined lists the hostnames of the cluster's Nodes.
	joined func() []string
}

// check reports whether the machine has joined. It queries the API only if the record does not already show that.
func (p externalProvisioner) check(_ context.Context, n node) engine.Result {
	generation := n.Record.Generation
	if n.bootAttempted() && n.Role != report.RoleBootstrap {
		if generation.NodesComplete.After(generation.Boots[n.Name].At) || slices.Contains(p.joined(), n.Hostname) {
			return engine.Done()
		}
	}
	return engine.Pending("show how to install %s at %s", n.Name, n.Address)
}

// start prints the install instructions. It records the machine as booted, because from now on the machine may read its
// config at any time.
func (p externalProvisioner) start(_ context.Context, n node) (func(context.Context) error, error) {
	hash, err := ConfigHash(p.fleet.State, n.Name)
	if err != nil {
		return nil, err
	}
	if err := p.fleet.updateBoot(n, func(*state.Boot) {}); err != nil {
		return nil, err
	}
	p.report.Note(stepid.ForRole(n.Role), "%s", n.InstallInstructions(hash))
	return nil, nil
}

// ConfigHash returns the hash of a node's rendered config.
func ConfigHash(cluster *state.Cluster, node string) (string, error) {
	config, err := os.ReadFile(cluster.Current().NodeConfig(node))
	return nodeboot.ConfigHash(config), err
}
