package teach

import (
	"context"
	"slices"

	"github.com/upikit/upikit/internal/machine/nodeboot"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/report"
)

func (t machinesTutor) teachLeaving(context.Context) (Tutorial, error) {
	lesson := report.Lesson{
		Why:     "A drain moves a node's pods elsewhere, within their disruption budgets. The machine goes before its Node, which a running kubelet would make again.",
		Actions: []report.Action{t.signIn()},
	}
	for _, node := range t.record.Leaving {
		lesson.Actions = append(lesson.Actions, act("Remove "+node.Name+".", slices.Concat(
			[]string{shell.Sprintf("oc adm drain %s --ignore-daemonsets --delete-emptydir-data --force", node.Hostname)},
			t.deleteByHand(nodeboot.Node{Node: node, Record: t.record}), []string{shell.Sprintf("oc delete node %s", node.Hostname)})...))
	}
	review := func(ctx context.Context) (missing []string, _ error) {
		for _, hostname := range t.Waiter.JoinedHostnames(ctx) {
			if slices.ContainsFunc(t.record.Leaving, func(n report.Node) bool { return n.Hostname == hostname }) {
				missing = append(missing, hostname+" is still a Node")
			}
		}
		return missing, nil
	}
	return Tutorial{Lesson: lesson, Review: review}, nil
}
