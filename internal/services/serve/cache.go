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

// cacheServer is the image cache on its port. The nodes fall back to the source without it, so its failures are only logged.
type cacheServer struct {
	log     *slog.Logger
	secrets func() (control.CacheSecrets, error)
	store   *imagecache.Store
	inode   uint64
	images  *imagecache.Cache
	current atomic.Pointer[cacheState]
	// booting hears of each Ignition file that is fetched.
	booting chan struct{}
	// on ends when the cache is turned off.
	on  context.Context
	off context.CancelFunc
}

type cacheState struct {
	control.Config
	certificate tls.Certificate
	mayPull     func(netip.Addr) bool
}

// newCacheServer must be called before root is dropped, after which the store is out of reach.
func newCacheServer(cfg control.Config, secrets func() (control.CacheSecrets, error), log *slog.Logger) *cacheServer {
	c := &cacheServer{log: log.With("port", layout.PortImageCache), secrets: secrets, booting: make(chan struct{}, 1)}
	c.on, c.off = context.WithCancel(context.Background())
	var err error
	if c.store, err = imagecache.Open(cfg.Cache.Dir); err != nil {
		c.log.Warn("images are passed through and not kept", "error", err)
	}
	c.inode = c.store.Inode()
	c.images = imagecache.New(c.store, imagecache.Settings{}, c.log)
	c.update(cfg)
	return c
}

func (c *cacheServer) update(cfg control.Config) {
	if cfg.Cache == nil {
		c.off()
		return
	}
	next := &cacheState{Config: cfg, mayPull: insiders(cfg.Plan)}
	secrets, err := c.secrets()
	if err == nil {
		next.certificate, err = imagecache.Identity(secrets.Identity).Certificate()
	}
	if err != nil {
		c.log.Warn("the image cache cannot answer", "error", err, "remedy", "Run `upikit up`.")
	}
	c.images.Update(imagecache.Settings{Repositories: cfg.Cache.Repositories, Limit: cfg.Cache.Limit, Pulling: secrets.Pulling})
	c.current.Store(next)
}

// watching has the cache learn from the Ignition server that nodes are booting. Any earlier,
// a prefetch would take bandwidth from the boot image.
func (c *cacheServer) watching(open opener) opener {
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
		case <-c.on.Done():
			return
		case <-c.booting:
		}
		if now := c.current.Load(); now.BootstrapDone {
			continue
		} else if err := c.images.Prefetch(c.on, now.Cache.Release); err == nil {
			c.log.Info("prefetched the release")
		} else if c.on.Err() == nil {
			c.log.Warn("stopped prefetching", "error", err)
		}
	}
}

func (c *cacheServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	client, _ := netip.ParseAddrPort(r.RemoteAddr)
	if !c.current.Load().mayPull(client.Addr().Unmap()) {
		http.Error(w, "the image cache is for the cluster's nodes", http.StatusForbidden)
		return
	}
	c.images.ServeHTTP(w, r)
}

// serve runs until ctx ends or the cache is turned off.
func (c *cacheServer) serve(ctx context.Context, ports *ports) {
	defer c.store.Close()
	defer c.images.Close()
	defer c.off()
	if ports.cacheErr != nil {
		c.log.Warn("there is no image cache", "error", ports.cacheErr, "remedy", report.Classify(ports.cacheErr, report.KindHost).Remedy)
		return
	}
	server := &http.Server{
		Handler: c, ReadHeaderTimeout: time.Minute, IdleTimeout: time.Minute, MaxHeaderBytes: 16 << 10,
		ErrorLog: slog.NewLogLogger(c.log.Handler(), slog.LevelDebug),
	}
	listener := tls.NewListener(accept.ForHTTP(server, ports.tcp[layout.PortImageCache], c.log), &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &c.current.Load().certificate, nil },
	})
	defer context.AfterFunc(ctx, c.off)()
	context.AfterFunc(c.on, func() { listener.Close() })
	go c.prefetch()
	_ = server.Serve(listener) // ends only when the listener is closed
	// Pulls that are under way when the cache is turned off may finish.
	_ = server.Shutdown(ctx)
	server.Close()
}
