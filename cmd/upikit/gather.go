package main

import "github.com/spf13/cobra"

func (a *app) gatherCommand() *cobra.Command { return &cobra.Command{Use: "gather"} }
