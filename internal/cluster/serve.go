package cluster

import (
	"context"
	"log/slog"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/services/serve"
	"github.com/upikit/upikit/internal/state"
)

// Serve runs the services in the foreground until ctx ends. For a cluster that `up` created, it runs that cluster's
// services. Otherwise it configures them from the input files and serves the files in ignitionDir.
func Serve(ctx context.Context, o Options, ignitionDir string, log *slog.Logger) error {
	c := newCommand(ctx, o)
	defer c.close()
	record, exists, err := c.loader.Recorded(ctx)
	if err != nil {
		return err
	}
	hasOwnNetwork := record.WasCreated(state.KindNetwork, record.Names().Network())
	bootedOnExistingNetwork := !record.Plan.NAT() && record.Generation.AnyNodeBooted()
	if exists && ignitionDir == "" && (hasOwnNetwork || bootedOnExistingNetwork) {
		paths, err := c.store.Paths(record.Plan.Cluster)
		if err != nil {
			return err
		}
		return ServeDir(ctx, paths.Serve(), log)
	}
	_, built, warnings, err := c.planWithoutHost(ctx)
	c.report.Findings(warnings...)
	if err != nil {
		return err
	}
	bridge, err := host.BridgeTo(built.Services)
	if err != nil {
		return err
	}
	return serve.RunStandalone(ctx, control.Config{Plan: built, Bridge: bridge}, config.Absolute(ignitionDir), log)
}

// ServeDir runs the services that a cluster's serve directory describes. `up` starts them this way.
func ServeDir(ctx context.Context, dir string, log *slog.Logger) error {
	if err := host.RequireRoot("serve", "connect to the cluster's network"); err != nil {
		return err
	}
	return serve.Run(ctx, control.Dir(dir), log)
}
