package kube

import (
	"context"
	"time"
)

// prober polls kubelets, for which there is no watch, each apart so that a silent one
// delays no other. Its owner passes what arrives on results to record.
type prober struct {
	client  *Client
	results chan probe
	running map[string]bool
	last    map[string]error
}

type probe struct {
	node string
	err  error
}

func newProber(c *Client) *prober {
	return &prober{client: c, results: make(chan probe), running: map[string]bool{}, last: map[string]error{}}
}

// check says whether the node's kubelet has answered, with its last failure if there
// was one. Until it has, check keeps a probe under way.
func (p *prober) check(ctx context.Context, node string) (bool, error) {
	err, tried := p.last[node]
	if tried && err == nil {
		return true, nil
	}
	if !p.running[node] {
		p.running[node] = true
		go p.run(ctx, node, tried)
	}
	return false, err
}

func (p *prober) run(ctx context.Context, node string, again bool) {
	if again {
		select {
		case <-ctx.Done():
		case <-time.After(RetryInterval):
		}
	}
	err := p.client.probeKubelet(ctx, node)
	if ctx.Err() != nil {
		return
	}
	select {
	case <-ctx.Done():
	case p.results <- probe{node, err}:
	}
}

func (p *prober) record(result probe) {
	delete(p.running, result.node)
	p.last[result.node] = result.err
}

func (p *prober) forget(node string) { delete(p.last, node) }
