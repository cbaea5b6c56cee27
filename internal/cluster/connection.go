package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/upikit/upikit/internal/fleet"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// connection reaches each hypervisor when it is first needed.
type connection struct {
	home string
	dial func(uri string) (*vm.Hypervisor, error)

	mu     sync.Mutex
	dialed map[string]func() (*vm.Hypervisor, error)
	opened []*vm.Hypervisor
}

func connect(ctx context.Context, home string) *connection {
	return &connection{home: home, dialed: map[string]func() (*vm.Hypervisor, error){}, dial: func(uri string) (*vm.Hypervisor, error) { return vm.Connect(ctx, uri) }}
}

func (c *connection) get() (*vm.Hypervisor, error) { return c.at(c.home) }

func (c *connection) at(uri string) (*vm.Hypervisor, error) {
	c.mu.Lock()
	if c.dialed[uri] == nil {
		c.dialed[uri] = sync.OnceValues(func() (*vm.Hypervisor, error) {
			hypervisor, err := c.dial(uri)
			if err == nil {
				c.mu.Lock()
				defer c.mu.Unlock()
				c.opened = append(c.opened, hypervisor)
			}
			return hypervisor, err
		})
	}
	once := c.dialed[uri]
	c.mu.Unlock()
	return once()
}

func (c *connection) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, hypervisor := range c.opened {
		_ = hypervisor.Close()
	}
}

// freeMemory gives, by URI, the MiB that other machines leave on each of lab.yaml's hosts. It asks only if a node has yet to be placed.
func (o Options) freeMemory(ctx context.Context, in inputs, record state.Record, libvirt *connection) (map[string]int, error) {
	built, _, err := o.plan(in, record, nil)
	unplaced := func(node report.Node) bool {
		_, pinned := record.Present().Node(node.Name)
		return !pinned
	}
	if err != nil || len(built.Hosts) < 2 || !slices.ContainsFunc(built.Nodes, unplaced) {
		return nil, nil //nolint:nilerr // Planning in earnest reports it.
	}
	free := map[string]int{}
	var failures []error
	for _, host := range built.Hosts {
		hypervisor, err := libvirt.at(host.URI)
		if err == nil {
			free[host.URI], err = fleet.FreeMemory(ctx, hypervisor, in.lab.Libvirt.Pool, record.ID)
		}
		failures = append(failures, fleet.Blame(built, host.URI, err))
	}
	return free, errors.Join(failures...)
}
