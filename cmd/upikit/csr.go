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
	withApprover := func(do func(context.Context, csr.Approver, []string) error) func(*cobra.Command, []string) error {
		return a.action(func(ctx context.Context, names []string) error {
			approver, err := cluster.Approver(ctx, a.options, kubeconfig)
			if err != nil {
				return err
			}
			return do(ctx, approver, names)
		})
	}
	list := &cobra.Command{
		Use:     "list",
		Short:   "List the CSRs and whether each one matches the plan",
		Example: `  upikit csr list`,
		Args:    cobra.NoArgs,
		RunE:    withApprover(a.listRequests),
	}
	approve := &cobra.Command{
		Use:   "approve [NAME...]",
		Short: "Approve the pending CSRs that match the plan",
		Example: `  # Approve all pending CSRs that match the plan
  upikit csr approve

  # Approve one CSR, if it matches the plan
  upikit csr approve csr-8b2br`,
		Args: cobra.ArbitraryArgs,
		RunE: withApprover(a.approveRequests),
	}
	watch := &cobra.Command{
		Use:   "watch",
		Short: "Approve matching CSRs as they arrive, until interrupted",
		Example: `  # Approve the CSRs of a cluster that you install yourself
  upikit csr watch --kubeconfig ign/auth/kubeconfig`,
		Args: cobra.NoArgs,
		RunE: withApprover(a.watchRequests),
	}
	command := parent("csr", "List and approve certificate signing requests (CSRs)", list, approve, watch)
	command.Long = `List and approve the nodes' certificate signing requests (CSRs).
upikit approves a CSR only if its signer, requester, subject, usages and all of
its names exactly match a node in the plan.`
	command.PersistentFlags().StringVar(&kubeconfig, "kubeconfig", "", kubeconfigHelp)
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
			a.showRequest(request)
		}
		return err
	}
	if len(names) == 0 {
		// Also show the requests that were not approved. Ignore an error, because the approvals have succeeded.
		all, _ := approver.List(ctx)
		for _, request := range all {
			if request.State == csr.StatePending && !request.Fits {
				a.showRequest(request)
			}
		}
	}
	return show(a, append([]csr.Request{}, approved...), nil, func(out io.Writer, approved []csr.Request) {
		for _, request := range approved {
			ui.Line(out, "%s", request)
		}
		if len(approved) == 0 {
			ui.Line(out, "No pending certificate signing request matches the plan.")
		}
	})
}

func (a *app) watchRequests(ctx context.Context, approver csr.Approver, _ []string) error {
	return approver.Watch(ctx, a.showRequest)
}

func (a *app) showRequest(request csr.Request) {
	a.progress.Show(report.Event{Time: time.Now().UTC(), Type: report.EventNote, Message: request.String()})
}
