package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/report"
)

// Shell completion cannot show an error, so these functions return no names if they cannot read the state.

func (a *app) clusterNames() []string {
	names, _ := cluster.Names(context.Background(), a.options)
	return names
}

func (a *app) nodeNames() []string {
	return a.namesOf(report.RoleBootstrap, report.RoleMaster, report.RoleWorker)
}

func (a *app) workerNames() []string { return a.namesOf(report.RoleWorker) }

func (a *app) namesOf(roles ...report.Role) []string {
	var names []string
	plan, _ := cluster.RecordedPlan(context.Background(), a.options)
	for _, node := range plan.WithRole(roles...) {
		names = append(names, node.Name)
	}
	return names
}

func (a *app) snapshotNames() []string {
	var names []string
	snapshots, _ := cluster.Snapshots(context.Background(), a.options)
	for _, snapshot := range snapshots {
		names = append(names, snapshot.Name)
	}
	return names
}

// firstArgument completes a command's first argument, and offers nothing after it.
func firstArgument(names func() []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return names(), cobra.ShellCompDirectiveNoFileComp
	}
}

// completeFlag completes the value of a flag. The flag must already be defined.
func completeFlag(command *cobra.Command, flag string, names func() []string) {
	_ = command.RegisterFlagCompletionFunc(flag, func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return names(), cobra.ShellCompDirectiveNoFileComp
	})
}

func fixed(names ...string) func() []string { return func() []string { return names } }

// disableFileCompletion stops the shell from offering file names for every command that has no completion of its own.
func disableFileCompletion(command *cobra.Command) {
	if command.ValidArgsFunction == nil && command.ValidArgs == nil {
		command.ValidArgsFunction = cobra.NoFileCompletions
	}
	for _, child := range command.Commands() {
		disableFileCompletion(child)
	}
}
