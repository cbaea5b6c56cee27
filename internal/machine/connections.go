package machine

import (
	"context"
	"sync"
)

// Connect reaches a hypervisor by its URI, and gives the same answer ever after.
type Connect func(uri string) (Hypervisor, error)

// Connections reaches each hypervisor when it is first needed. It is safe for concurrent use.
type Connections struct {
	dial func(uri string) (Hypervisor, error)

	mu     sync.Mutex
	dialed map[string]func() (Hypervisor, error)
	opened []Hypervisor
}

// NewConnections returns connections that are dialed under ctx. The caller closes them.
func NewConnections(ctx context.Context, dial Dial) *Connections {
	return &Connections{
		dial:   func(uri string) (Hypervisor, error) { return dial(ctx, uri) },
		dialed: map[string]func() (Hypervisor, error){},
	}
}

// At is a [Connect].
func (c *Connections) At(uri string) (Hypervisor, error) {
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
