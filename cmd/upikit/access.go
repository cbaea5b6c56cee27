package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/ui"
	"github.com/upikit/upikit/report"
)

func (a *app) kubeconfigCommand() *cobra.Command {
	type result struct {
		Kubeconfig string `json:"kubeconfig"`
	}
	var out string
	var lan bool
	command := &cobra.Command{
		Use: "kubeconfig", Short: "Print an admin kubeconfig that needs no DNS", Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			// The file is replaced by a rename, which would put it in the place of a link or a device.
			if info, err := os.Lstat(out); err == nil && !info.Mode().IsRegular() {
				return report.Errorf(report.KindUsage, "%s is not a regular file", out).WithRemedy("Name a file, or leave --out off to print the kubeconfig.")
			}
			read := cluster.Kubeconfig
			if lan {
				read = cluster.LANKubeconfig
			}
			kubeconfig, err := read(ctx, a.options)
			if err != nil || out == "" {
				return show(a, result{string(kubeconfig)}, err, func(out io.Writer, r result) { _, _ = io.WriteString(out, r.Kubeconfig) })
			}
			if old, err := os.ReadFile(out); err == nil && len(old) > 0 && string(old) != string(kubeconfig) {
				if err := a.confirm(ctx, "Replace "+out+"?"); err != nil {
					return err
				}
			}
			err = host.Caller().WriteFile(out, kubeconfig, 0o600)
			return show(a, written{[]string{out}}, err, func(out io.Writer, w written) { w.print(out) })
		}),
	}
	command.Flags().StringVar(&out, "out", "", "write it to this file instead")
	command.Flags().BoolVar(&lan, "lan", false, "make it for another machine, through the address of lab.yaml's expose")
	return command
}

func (a *app) credentialsCommand() *cobra.Command {
	type authority struct {
		CA string `json:"ca"`
	}
	type result struct {
		report.Credentials
		Users []report.Login `json:"users,omitempty"`
	}
	var ca bool
	command := &cobra.Command{
		Use: "credentials", Short: "Print the console's address, and the passwords of kubeadmin and the users", Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) (err error) {
			if ca {
				pem, err := cluster.IngressCA(ctx, a.options)
				return show(a, authority{string(pem)}, err, func(out io.Writer, r authority) { _, _ = io.WriteString(out, r.CA) })
			}
			var all result
			all.Credentials, all.Users, err = cluster.Credentials(ctx, a.options)
			return show(a, all, err, func(out io.Writer, r result) {
				ui.Credentials(out, r.Credentials)
				ui.Logins(out, r.Users)
			})
		}),
	}
	command.Flags().BoolVar(&ca, "ca", false, "print instead the CA that makes a browser trust the console")
	return command
}

func (a *app) ocCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "oc -- ARGS", Short: "Run the release's oc as the cluster's admin", Example: "  upikit oc -- get nodes",
		// oc's arguments may be files.
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
		RunE: a.action(func(ctx context.Context, args []string) error {
			client, err := cluster.OC(ctx, a.options)
			if err != nil {
				return err
			}
			defer client.Close()
			a.progress.Close()
			return foreground(ctx, client.Path, args, client.Env)
		}),
	}
	// Everything from the first word on is oc's, its -o and -f too.
	command.Flags().SetInterspersed(false)
	return command
}

// foreground runs a program on upikit's own streams, and passes on its exit status.
func foreground(ctx context.Context, path string, args, env []string) error {
	program := exec.CommandContext(ctx, path, args...)
	program.Env, program.Stdin, program.Stdout, program.Stderr = env, os.Stdin, os.Stdout, os.Stderr
	// It gets time to clean up, as `oc debug` must.
	program.Cancel = func() error { return program.Process.Signal(syscall.SIGTERM) }
	program.WaitDelay = 10 * time.Second
	err := program.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 && ctx.Err() == nil {
		return exitStatus(exit.ExitCode())
	}
	return err
}
