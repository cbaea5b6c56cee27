package main

import (
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/kube/csr"
	"github.com/upikit/upikit/internal/ui"
	"github.com/upikit/upikit/report"
)

func (a *app) csrCommand() *cobra.Command {
	var kubeconfig string
	command := parent("csr", "List and approve the nodes' certificate requests")
	command.Long = "A request is approved only if its signer, requester, subject, usages and every name fit a planned node exactly."
	command.PersistentFlags().StringVar(&kubeconfig, "kubeconfig", "", kubeconfigHelp)
	add := func(use, short string, args cobra.PositionalArgs, do func(context.Context, csr.Approver, []string) error) {
		command.AddCommand(&cobra.Command{Use: use, Short: short, Args: args, RunE: a.action(func(ctx context.Context, names []string) error {
			approver, err := cluster.Approver(ctx, a.options, kubeconfig)
			if err != nil {
				return err
			}
			return do(ctx, approver, names)
		})})
	}
	add("list", "Show each request and whether it fits the plan", cobra.NoArgs, a.listRequests)
	add("approve [NAME...]", "Approve the pending requests that fit, or those of them named", cobra.ArbitraryArgs, a.approveRequests)
	add("watch", "Approve requests that fit as they come, until interrupted", cobra.NoArgs, a.watchRequests)
	return command
}

func (a *app) listRequests(ctx context.Context, approver csr.Approver, _ []string) error {
	requests, err := approver.List(ctx)
	return show(a, append([]csr.Request{}, requests...), err, ui.Requests)
}

func (a *app) approveRequests(ctx context.Context, approver csr.Approver, names []string) error {
	approved, err := approver.Approve(ctx, names...)
	if err != nil {
		for _, request := range approved {
			a.tellRequest(request)
		}
		return err
	}
	if len(names) == 0 {
		// What was passed over is told too; a failure to list it does not undo the approvals.
		all, _ := approver.List(ctx)
		for _, request := range all {
			if request.State == csr.StatePending && !request.Fits {
				a.tellRequest(request)
			}
		}
	}
	return show(a, append([]csr.Request{}, approved...), nil, func(out io.Writer, approved []csr.Request) {
		for _, request := range approved {
			ui.Line(out, "%s", request)
		}
		if len(approved) == 0 {
			ui.Line(out, "No pending request fits the plan.")
		}
	})
}

func (a *app) watchRequests(ctx context.Context, approver csr.Approver, _ []string) error {
	return approver.Watch(ctx, a.tellRequest)
}

func (a *app) tellRequest(request csr.Request) {
	a.progress.Show(report.Event{Time: time.Now().UTC(), Type: report.EventNote, Message: request.String()})
}
