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

// servers is one cluster's services, kept in sync with its config.
type servers struct {
	log       *slog.Logger
	open      opener
	activity  *recorder
	dns       *dns.Server
	http      *httpserve.Server
	balancers map[uint16]*lb.Balancer
	// lanDNS answers on the exposed address, if port 53 is exposed.
	lanDNS *dns.Server
	// cache is nil if the image cache was disabled at startup.
	cache *cacheServer
	// report is nil if the services run standalone.
	report func() (control.Report, error)

	// unexposed does not change after the servers have started.
	unexposed map[int]string

	mu  sync.Mutex
	cfg control.Config
	// gate is set once the ports are open.
	gate *gate
}

func newServers(cfg control.Config, open opener, log *slog.Logger) (*servers, error) {
	s := &servers{log: log, open: open, cfg: cfg, activity: newRecorder(cfg.Plan, log), balancers: map[uint16]*lb.Balancer{}}
	var err error
	s.dns, err = dns.New(dnsConfig(cfg, s.activity), log.With("port", layout.PortDNS))
	if err != nil {
		return nil, report.Errorf(report.KindConfig, "create the cluster's DNS zone: %w", err)
	}
	s.lanDNS, err = dns.New(lanDNSConfig(cfg.Plan), log.With("port", layout.PortDNS))
	if err != nil {
		return nil, report.Errorf(report.KindConfig, "create the DNS zone for the LAN: %w", err)
	}
	s.http = httpserve.New(httpConfig(cfg, open, s.activity), log.With("port", layout.PortFiles))
	for _, port := range layout.LoadBalancerPorts() {
		s.balancers[port] = lb.New(poolConfig(cfg, port, s.activity), log.With("port", port))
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
	s.gate = &gate{cluster: ports, lan: lan}
	if err := s.closePorts(s.cfg.Overrides.ClosedPorts); err != nil {
		return err
	}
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

// reload reads the config and applies it. It reads under the lock, so that the newer config wins if two reloads
// overlap.
func (s *servers) reload(read func() (control.Config, error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	cfg, err := read()
	if err != nil {
		return err
	}
	if s.cfg.NeedsRestart(cfg) {
		return report.Errorf(report.KindHost, "the services cannot change their address, network or exposed ports, or enable the image cache, while they are running").
			WithRemedy("Restart the services.")
	}
	// Only the DNS update can reject a config. Do it first, so that an invalid config changes nothing.
	if err := s.dns.Update(dnsConfig(cfg, s.activity)); err != nil {
		return report.Errorf(report.KindConfig, "create the cluster's DNS zone: %w", err)
	}
	if err := s.lanDNS.Update(lanDNSConfig(cfg.Plan)); err != nil {
		return report.Errorf(report.KindConfig, "create the DNS zone for the LAN: %w", err)
	}
	s.activity.setPlannedNodes(cfg.Plan)
	s.http.Update(httpConfig(cfg, s.open, s.activity))
	for port, balancer := range s.balancers {
		balancer.Update(poolConfig(cfg, port, s.activity))
	}
	if s.cache != nil {
		s.cache.update(cfg)
	}
	s.cfg = cfg
	s.log.Info("reloaded", "nodes", len(cfg.Plan.Nodes), "bootstrapDone", cfg.BootstrapDone)
	return s.closePorts(cfg.Overrides.ClosedPorts)
}

// closePorts closes the listed ports and the load balancer's connections on them. It opens all other ports.
func (s *servers) closePorts(closed []uint16) error {
	newlyClosed, err := s.gate.closeOnly(closed)
	for _, port := range newlyClosed {
		if balancer := s.balancers[port]; balancer != nil {
			balancer.Disconnect()
		}
	}
	return err
}

func (s *servers) observe() control.Observations {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := s.activity.snapshot()
	seen.Config = s.cfg
	seen.SupportsOverrides = true
	seen.SupportsHostnames = true
	seen.SupportsRecords = true
	seen.Overrides = s.cfg.Overrides
	seen.Config.Unexposed = s.unexposed
	if s.cache != nil {
		seen.ImageStore = &s.cache.inode
	}
	for _, port := range layout.LoadBalancerPorts() {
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
