package serve

import (
	"context"
	"log/slog"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/upikit/upikit/dns"
	"github.com/upikit/upikit/httpserve"
	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/lb"
	"github.com/upikit/upikit/report"
)

// servers is one cluster's services, kept in step with its config.
type servers struct {
	log       *slog.Logger
	open      opener
	seen      *recorder
	dns       *dns.Server
	http      *httpserve.Server
	balancers map[uint16]*lb.Balancer
	// cache is nil where the image cache was off at the start.
	cache *cacheServer
	// report is nil where the services stand alone.
	report func() (control.Report, error)

	// unexposed does not change once the servers run.
	unexposed map[int]string

	mu  sync.Mutex
	cfg control.Config
}

func newServers(cfg control.Config, open opener, log *slog.Logger) (*servers, error) {
	s := &servers{log: log, open: open, cfg: cfg, seen: newRecorder(cfg.Plan, log), balancers: map[uint16]*lb.Balancer{}}
	var err error
	if s.dns, err = dns.New(dnsConfig(cfg.Plan, s.seen), log.With("port", layout.PortDNS)); err != nil {
		return nil, report.Errorf(report.KindConfig, "make the cluster's zone: %w", err)
	}
	s.http = httpserve.New(httpConfig(cfg, open, s.seen), log.With("port", layout.PortFiles))
	for _, port := range layout.BalancedPorts() {
		s.balancers[port] = lb.New(poolConfig(cfg, port, s.seen), log.With("port", port))
	}
	return s, nil
}

// run opens the ports, drops root, and runs the servers and the other tasks until ctx ends or one fails.
func (s *servers) run(ctx context.Context, tasks ...func(context.Context) error) error {
	ports, err := listen(s.cfg)
	if err != nil {
		return err
	}
	defer ports.close()
	lan := s.listenOnLAN(ctx)
	defer lan.close()
	tasks = append(tasks, s.lanTasks(lan)...)
	raiseDescriptorLimit(s.log)
	if err := dropRoot(s.log); err != nil {
		return err
	}
	s.log.Info("serving", "domain", s.cfg.Plan.Domain, "address", s.cfg.Plan.Services)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.dns.Serve(ctx, ports.udp, ports.tcp[layout.PortDNS]) })
	group.Go(func() error { return s.http.Serve(ctx, ports.tcp[layout.PortFiles]) })
	group.Go(func() error { s.servePage(ctx, ports); return nil })
	if s.cache != nil {
		group.Go(func() error { s.cache.serve(ctx, ports); return nil })
	}
	for port, balancer := range s.balancers {
		group.Go(func() error { return balancer.Serve(ctx, ports.tcp[port]) })
	}
	if ports.link != nil {
		tasks = append(tasks, ports.link.watch)
	}
	for _, task := range tasks {
		group.Go(func() error { return task(ctx) })
	}
	return group.Wait()
}

// reload reads under the lock, so that of two reloads the later config wins.
func (s *servers) reload(read func() (control.Config, error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	cfg, err := read()
	if err != nil {
		return err
	}
	if s.cfg.NeedsRestart(cfg) {
		return report.Errorf(report.KindHost, "the services cannot move to another address or network, change what they expose, or begin to cache images, while they run").
			WithRemedy("Stop them and start them again.")
	}
	// Only the zone can be refused, so it goes first and a bad config changes nothing.
	if err := s.dns.Update(dnsConfig(cfg.Plan, s.seen)); err != nil {
		return report.Errorf(report.KindConfig, "make the cluster's zone: %w", err)
	}
	s.seen.expect(cfg.Plan)
	s.http.Update(httpConfig(cfg, s.open, s.seen))
	for port, balancer := range s.balancers {
		balancer.Update(poolConfig(cfg, port, s.seen))
	}
	if s.cache != nil {
		s.cache.update(cfg)
	}
	s.cfg = cfg
	s.log.Info("reloaded", "nodes", len(cfg.Plan.Nodes), "bootstrapDone", cfg.BootstrapDone)
	return nil
}

func (s *servers) observe() control.Observations {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := s.seen.snapshot()
	seen.Config = s.cfg
	seen.Config.Unexposed = s.unexposed
	if s.cache != nil {
		seen.ImageStore = &s.cache.inode
	}
	for _, port := range layout.BalancedPorts() {
		for _, b := range s.balancers[port].Status() {
			backend := control.Backend{Port: int(port), Node: b.Name, Up: b.Up, Backup: b.Backup, Since: b.Since, Connections: b.Connections}
			if b.Err != nil {
				backend.LastError = printable(b.Err.Error())
			}
			seen.Backends = append(seen.Backends, backend)
		}
	}
	return seen
}
