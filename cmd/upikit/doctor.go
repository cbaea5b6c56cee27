package main

import "github.com/spf13/cobra"

func (a *app) doctorCommand() *cobra.Command { return &cobra.Command{Use: "doctor"} }

func (a *app) skipCheckFlag(command *cobra.Command) {
	command.Flags().StringSliceVar(&a.options.SkipChecks, "skip-check", nil, "a check of the host to leave out, by name")
}
