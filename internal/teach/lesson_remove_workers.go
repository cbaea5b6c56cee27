package teach

import (
	"context"
	"slices"

	"github.com/upikit/upikit/internal/machine/nodeboot"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/report"
)

func (t machinesTutor) teachRemoveWorkers(context.Context) (Tutorial, error) {
	lesson := report.Lesson{
		Why: "Draining a node moves its pods to other nodes, and respects their disruption budgets. " +
			"Delete the machine before you delete its Node object, because a running kubelet would create the Node again.",
		Actions: []report.Action{t.kubeconfigAction()},
	}
	for _, node := range t.record.Leaving {
		lesson.Actions = append(lesson.Actions, newAction("Remove "+node.Name+".", slices.Concat(
			[]string{shell.Sprintf("oc adm drain %s --ignore-daemonsets --delete-emptydir-data --force", node.Hostname)},
			t.deleteCommands(nodeboot.Node{Node: node, Record: t.record}), []string{shell.Sprintf("oc delete node %s", node.Hostname)})...))
	}
	review := func(ctx context.Context) (missing []string, _ error) {
		for _, hostname := range t.Waiter.JoinedHostnames(ctx) {
			if slices.ContainsFunc(t.record.Leaving, func(n report.Node) bool { return n.Hostname == hostname }) {
				missing = append(missing, "the Node object "+hostname+" still exists")
			}
		}
		return missing, nil
	}
	return Tutorial{Lesson: lesson, Review: review}, nil
}
