package machine

import (
	"context"
	"sync"
)

// Connect returns the connection to the hypervisor at a URI. Repeated calls with the same URI return the same result.
type Connect func(uri string) (Hypervisor, error)

// Connections connects to each hypervisor when it is first needed. It is safe for concurrent use.
type Connections struct {
	dial func(uri string) (Hypervisor, error)

	mu     sync.Mutex
	dialed map[string]func() (Hypervisor, error)
	opened []Hypervisor
}

// NewConnections returns a set of connections that are dialed with ctx. The caller must close it.
func NewConnections(ctx context.Context, dial Dial) *Connections {
	return &Connections{
		dial:   func(uri string) (Hypervisor, error) { return dial(ctx, uri) },
		dialed: map[string]func() (Hypervisor, error){},
	}
}

// Get returns the connection to the hypervisor at uri, and dials it on first use. It implements [Connect].
func (c *Connections) Get(uri string) (Hypervisor, error) {
	c.mu.Lock()
	if c.dialed[uri] == nil {
		c.dialed[uri] = sync.OnceValues(func() (Hypervisor, error) {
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

// Close closes every connection that was opened.
func (c *Connections) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, hypervisor := range c.opened {
		_ = hypervisor.Close()
	}
}
