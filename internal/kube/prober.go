package kube

import (
	"context"
	"time"
)

// prober polls kubelets, which cannot be watched. Each probe runs in its own goroutine, so that an unresponsive
// kubelet does not delay the others. The caller must pass each value from results to record.
type prober struct {
	client  *Client
	results chan probeResult
	running map[string]bool
	last    map[string]error
}

type probeResult struct {
	node string
	err  error
}

func newProber(c *Client) *prober {
	return &prober{client: c, results: make(chan probeResult), running: map[string]bool{}, last: map[string]error{}}
}

// check reports whether the node's kubelet has responded, and returns its last error if there was one. Until the
// kubelet responds, check keeps a probe running.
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

func (p *prober) run(ctx context.Context, node string, isRetry bool) {
	if isRetry {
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
	case p.results <- probeResult{node, err}:
	}
}

func (p *prober) record(result probeResult) {
	delete(p.running, result.node)
	p.last[result.node] = result.err
}

func (p *prober) forget(node string) { delete(p.last, node) }
