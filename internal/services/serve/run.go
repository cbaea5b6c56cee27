// Package serve implements the serve process, which runs one cluster's DNS server, load balancer, Ignition server,
// image cache and status page on the services' address. The process drops root after it opens its ports.
package serve

import (
	"context"
	"log/slog"

	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/report"
)

// Run runs the services with the config in dir. It returns nil when ctx is done or dir.Stop is called. If the
// bridge is deleted, it returns an error, so that a supervisor restarts it on the new bridge.
func Run(ctx context.Context, dir control.Dir, log *slog.Logger) error {
	// Read the config first, so that a mistyped directory is not created and does not have its mode changed.
	if _, err := dir.Config(); err != nil {
		return err
	}
	endpoint, err := dir.Acquire()
	if err != nil {
		return err
	}
	defer endpoint.Close()
	cfg, err := endpoint.Config()
	if err != nil {
		return err
	}
	var cache *cacheServer
	open := opener(endpoint.Open)
	if cfg.Cache != nil {
		cache = newCacheServer(cfg, endpoint.CacheSecrets, log)
		open = cache.prefetchOnOpen(open)
	}
	s, err := newServers(cfg, open, log)
	if err != nil {
		return err
	}
	s.report = endpoint.Report
	s.cache = cache
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	handler := control.Handler{Observe: s.observe, Reload: func() error { return s.reload(endpoint.Config) }, Stop: stop}
	return s.run(ctx, func(ctx context.Context) error { return endpoint.Serve(ctx, handler, log) })
}

// RunStandalone runs the services with a fixed config and the Ignition files that `upikit render` wrote, until ctx is
// done. If ignitionDir is empty, every request for a file returns 503.
func RunStandalone(ctx context.Context, cfg control.Config, ignitionDir string, log *slog.Logger) error {
	var open opener
	if ignitionDir != "" {
		files, err := openRendered(ignitionDir, cfg.Plan, log)
		if err != nil {
			return report.Errorf(report.KindConfig, "read the Ignition files: %w", err).
				WithRemedy("Specify the directory that `upikit render --out DIR` wrote, and run the command as a user who can read it.")
		}
		defer files.close()
		open = files.open
	}
	s, err := newServers(cfg, open, log)
	if err != nil {
		return err
	}
	return s.run(ctx)
}
