package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/labconfig"
)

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
