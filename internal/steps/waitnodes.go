package steps

import (
	"context"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// lookLimit bounds a check's one look at the API.
const lookLimit = 5 * time.Second

func (w *World) waitNodes() engine.Step {
	return engine.Step{
		ID: "wait-nodes", Title: "Wait for every node", Needs: []string{"wait-install"}, Kind: report.KindUnsettled,
		Check: w.checkNodes, Apply: w.applyNodes,
	}
}

func (w *World) checkNodes(ctx context.Context) engine.Result {
	record := w.State.Record()
	if record.Generation.NodesComplete.IsZero() {
		return engine.Pending("approve the nodes' requests until each is Ready and its kubelet answers")
	}
	client, err := w.api()
	if err != nil {
		return engine.Unknown(err)
	}
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	members := record.Plan.Members()
	snapshot, err := client.Snapshot(ctx, record.Generation.LastBoot(members))
	if err != nil {
		return engine.Drifted("%v", err)
	}
	var results []engine.Result
	for _, node := range members {
		if !slices.ContainsFunc(snapshot.Nodes, func(n kube.Node) bool { return n.Name == node.Hostname && n.Done() }) {
			results = append(results, engine.Drifted("%s is not ready", node.Name))
		}
	}
	return engine.Merge(results...)
}

func (w *World) applyNodes(ctx context.Context) error {
	record := w.State.Record()
	err := w.wait(ctx, "wait-nodes", NodesLimit, func(ctx context.Context, client *kube.Client, progress kube.Progress) error {
		return client.WaitNodes(ctx, record.Plan.Hostnames(), record.Generation.LastBoot(record.Plan.Members()), progress)
	})
	if err != nil {
		return err
	}
	return w.State.Update(func(r *state.Record) { r.Generation.NodesComplete = time.Now().UTC() })
}
