package main

import "github.com/spf13/cobra"

func (a *app) sshCommand() *cobra.Command { return &cobra.Command{Use: "ssh"} }

func (a *app) consoleCommand() *cobra.Command { return &cobra.Command{Use: "console"} }

func (a *app) logsCommand() *cobra.Command { return &cobra.Command{Use: "logs"} }
