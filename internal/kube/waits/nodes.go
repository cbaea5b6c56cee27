package waits

import (
	"context"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
)

// Nodes is the task that waits until every node is Ready and its kubelet responds.
type Nodes struct{ *Waiter }

// Check reports which nodes are not ready. It queries the API once, and only if the nodes were ready before.
func (t Nodes) Check(ctx context.Context) engine.Result {
	record := t.State.Record()
	if record.Generation.NodesComplete.IsZero() {
		return engine.Pending("approve the nodes' certificate requests, and wait until every node is Ready and its kubelet responds")
	}
	client, err := t.Connect()
	if err != nil {
		return engine.Unknown(err)
	}
	ctx, cancel := context.WithTimeout(ctx, CheckLimit)
	defer cancel()
	members := record.Plan.Members()
	snapshot, err := client.Snapshot(ctx, record.Generation.LastBoot(members))
	if err != nil {
		return engine.Drifted("%v", err)
	}
	var results []engine.Result
	for _, node := range members {
		if !slices.ContainsFunc(snapshot.Nodes, func(n kube.Node) bool { return n.Name == node.Hostname && n.Healthy() }) {
			results = append(results, engine.Drifted("%s is not ready", node.Name))
		}
	}
	return engine.Merge(results...)
}

// Apply waits, and records the milestone.
func (t Nodes) Apply(ctx context.Context) error {
	record := t.State.Record()
	err := t.Wait(ctx, stepid.WaitNodes, NodesLimit, func(ctx context.Context, client API, progress kube.Progress) error {
		return client.WaitNodes(ctx, record.Plan.Hostnames(), record.Generation.LastBoot(record.Plan.Members()), progress)
	})
	if err != nil {
		return err
	}
	return t.State.Update(func(r *state.Record) { r.Generation.NodesComplete = time.Now().UTC() })
}
