package serve

import (
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net/http"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/upikit/upikit/internal/accept"
	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/services/imagecache"
	"github.com/upikit/upikit/report"
)

// cacheServer serves the image cache. The nodes fall back to the source registry without it, so its failures are
// only logged.
type cacheServer struct {
	log     *slog.Logger
	secrets func() (control.CacheSecrets, error)
	store   *imagecache.Store
	inode   uint64
	images  *imagecache.Cache
	current atomic.Pointer[cacheState]
	// booting is signalled when an Ignition file is fetched.
	booting chan struct{}
	// enabled is cancelled, by disable, when the cache is turned off.
	enabled context.Context
	disable context.CancelFunc
}

type cacheState struct {
	control.Config
	certificate tls.Certificate
	mayPull     func(netip.Addr) bool
}

// newCacheServer opens the store and creates the server. It must be called before the process drops root, because
// the store cannot be opened afterwards.
func newCacheServer(cfg control.Config, secrets func() (control.CacheSecrets, error), log *slog.Logger) *cacheServer {
	c := &cacheServer{log: log.With("port", layout.PortImageCache), secrets: secrets, booting: make(chan struct{}, 1)}
	c.enabled, c.disable = context.WithCancel(context.Background())
	var err error
	c.store, err = imagecache.Open(cfg.Cache.Dir)
	if err != nil {
		c.log.Warn("cannot open the image cache directory; images are proxied but not cached", "error", err)
	}
	c.inode = c.store.Inode()
	c.images = imagecache.New(c.store, imagecache.Settings{}, c.log)
	c.update(cfg)
	return c
}

func (c *cacheServer) update(cfg control.Config) {
	if cfg.Cache == nil {
		c.disable()
		return
	}
	next := &cacheState{Config: cfg, mayPull: allowedClients(cfg.Plan)}
	secrets, err := c.secrets()
	if err == nil {
		next.certificate, err = imagecache.Identity(secrets.Identity).Certificate()
	}
	if err != nil {
		c.log.Warn("the image cache cannot serve requests", "error", err, "remedy", "Run `upikit up`.")
	}
	c.images.Update(imagecache.Settings{Repositories: cfg.Cache.Repositories, Limit: cfg.Cache.Limit, Pulling: secrets.Pulling})
	c.current.Store(next)
}

// prefetchOnOpen wraps open so that fetching an Ignition file, which means that a node is booting, starts the
// prefetch. An earlier prefetch would compete for bandwidth with the download of the boot image.
func (c *cacheServer) prefetchOnOpen(open opener) opener {
	return func(name string) (io.ReadSeekCloser, error) {
		select {
		case c.booting <- struct{}{}:
		default:
		}
		return open(name)
	}
}

func (c *cacheServer) prefetch() {
	for {
		select {
		case <-c.enabled.Done():
			return
		case <-c.booting:
		}
		cfg := c.current.Load()
		if cfg.BootstrapDone {
			continue
		}
		if err := c.images.Prefetch(c.enabled, cfg.Cache.Release); err == nil {
			c.log.Info("prefetched the release")
		} else if c.enabled.Err() == nil {
			c.log.Warn("stopped prefetching", "error", err)
		}
	}
}

func (c *cacheServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	client, _ := netip.ParseAddrPort(r.RemoteAddr)
	if !c.current.Load().mayPull(client.Addr().Unmap()) {
		http.Error(w, "only the cluster's nodes may use the image cache", http.StatusForbidden)
		return
	}
	c.images.ServeHTTP(w, r)
}

// serve runs until ctx ends or the cache is turned off.
func (c *cacheServer) serve(ctx context.Context, ports *ports) {
	defer c.store.Close()
	defer c.images.Close()
	defer c.disable()
	if ports.cacheErr != nil {
		c.log.Warn("cannot start the image cache", "error", ports.cacheErr, "remedy", report.Classify(ports.cacheErr, report.KindHost).Remedy)
		return
	}
	server := &http.Server{
		Handler: c, ReadHeaderTimeout: time.Minute, IdleTimeout: time.Minute, MaxHeaderBytes: 16 << 10,
		ErrorLog: slog.NewLogLogger(c.log.Handler(), slog.LevelDebug),
	}
	listener := tls.NewListener(accept.ForHTTP(server, ports.tcp[layout.PortImageCache], c.log), &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &c.current.Load().certificate, nil },
	})
	defer context.AfterFunc(ctx, c.disable)()
	context.AfterFunc(c.enabled, func() { listener.Close() })
	go c.prefetch()
	_ = server.Serve(listener) // Serve returns only when the listener is closed
	// Pulls that are in progress when the cache is turned off may finish.
	_ = server.Shutdown(ctx)
	server.Close()
}
