package main

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/ui"
	"github.com/upikit/upikit/internal/version"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print upikit's version and the commit that it was built from", Args: cobra.NoArgs,
		RunE: a.action(func(context.Context, []string) error {
			return show(a, version.Current(), nil, func(out io.Writer, build version.Build) { ui.Line(out, "%s", build) })
		}),
	}
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of lab.yaml", Args: cobra.NoArgs,
		RunE: a.action(func(context.Context, []string) error {
			a.progress.Close()
			schema, err := labconfig.Schema()
			if err == nil {
				_, err = os.Stdout.Write(schema)
			}
			return err
		}),
	}
}

// manCommand lives in the binary so that the pages come from the very commands that they describe.
func (a *app) manCommand() *cobra.Command {
	command := &cobra.Command{Use: "man DIR", Short: "Write a man page for each command", Hidden: true, Args: cobra.ExactArgs(1)}
	command.RunE = a.action(func(_ context.Context, args []string) error {
		if err := os.MkdirAll(args[0], 0o755); err != nil {
			return err
		}
		root := command.Root()
		root.DisableAutoGenTag = true
		return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "upikit " + version.Current().Version, Manual: "upikit manual"}, args[0])
	})
	return command
}
