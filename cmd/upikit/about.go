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
		Use:     "version",
		Short:   "Print the upikit version and commit",
		Example: `  upikit version`,
		Args:    cobra.NoArgs,
		RunE: a.action(func(context.Context, []string) error {
			return show(a, version.Current(), nil, func(out io.Writer, build version.Build) { ui.Line(out, "%s", build) })
		}),
	}
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of lab.yaml",
		Example: `  # Save the schema for your editor
  upikit schema > lab.schema.json`,
		Args: cobra.NoArgs,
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

// manCommand writes the man pages. It is part of the binary so that the pages always match the commands.
func (a *app) manCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "man DIR",
		Short:   "Write a man page for each command",
		Example: `  upikit man ./man`,
		Hidden:  true,
		Args:    oneArgument,
	}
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
