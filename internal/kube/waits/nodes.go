package waits

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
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
		return engine.Drifted("wait for the nodes, which cannot be checked yet: %v", err)
	}
	return checkNodes(members, snapshot.Nodes)
}

// checkNodes lists what the members still have to do. A node's last heartbeat does not count if any node was started
// after it, so a node that only needs a new heartbeat is not described as unready.
func checkNodes(members []report.Node, found []kube.Node) engine.Result {
	var unready, unconfirmed []string
	for _, member := range members {
		i := slices.IndexFunc(found, func(n kube.Node) bool { return n.Name == member.Hostname })
		switch {
		case i < 0 || !found[i].Ready || !found[i].KubeletReachable:
			unready = append(unready, member.Name)
		case !found[i].Healthy():
			unconfirmed = append(unconfirmed, member.Name)
		}
	}
	var results []engine.Result
	if len(unready) > 0 {
		results = append(results, engine.Drifted("wait for %s to become ready", strings.Join(unready, ", ")))
	}
	if len(unconfirmed) > 0 {
		results = append(results, engine.Drifted("wait for the next kubelet heartbeat from %s", strings.Join(unconfirmed, ", ")))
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
