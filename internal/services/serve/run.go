// Package serve is the serve process: one cluster's DNS, load balancer, Ignition
// server, image cache and status page, on the services' address. Run and RunAlone drop root for
// the whole process once their ports are open.
package serve

import (
	"context"
	"log/slog"

	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/report"
)

// Run serves what the directory describes, and returns nil when ctx ends or the
// directory's Stop is called. If the bridge goes away it returns an error, so
// that a supervisor starts it again on the new one.
func Run(ctx context.Context, dir control.Dir, log *slog.Logger) error {
	// A mistyped directory is not to be made or have its mode changed.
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
		open = cache.watching(open)
	}
	s, err := newServers(cfg, open, log)
	if err != nil {
		return err
	}
	s.report, s.cache = endpoint.Report, cache
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	handler := control.Handler{Observe: s.observe, Reload: func() error { return s.reload(endpoint.Config) }, Stop: stop}
	return s.run(ctx, func(ctx context.Context) error { return endpoint.Serve(ctx, handler, log) })
}

// RunAlone serves a fixed config and the Ignition files that `upikit render` wrote,
// until ctx ends. With no ignitionDir, every file is answered with 503.
func RunAlone(ctx context.Context, cfg control.Config, ignitionDir string, log *slog.Logger) error {
	var open opener
	if ignitionDir != "" {
		files, err := openRendered(ignitionDir, cfg.Plan, log)
		if err != nil {
			return report.Errorf(report.KindConfig, "read the Ignition files: %w", err).
				WithRemedy("Give the directory that `upikit render --out DIR` wrote, as a user who may read it.")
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
