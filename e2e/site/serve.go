package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/sync/errgroup"
)

// sockets are bound before "ready" is printed, so no early request is lost.
type sockets struct {
	web, images, dnsTCP net.Listener
	dnsUDP              net.PacketConn
}

func listen(web, images, resolver netip.AddrPort) (s sockets, err error) {
	s.web, err = net.Listen("tcp", web.String())
	if err != nil {
		return s, err
	}
	s.dnsTCP, err = net.Listen("tcp", resolver.String())
	if err != nil {
		return s, errors.Join(err, s.web.Close())
	}
	s.dnsUDP, err = net.ListenPacket("udp", resolver.String())
	if err != nil {
		return s, errors.Join(err, s.web.Close(), s.dnsTCP.Close())
	}
	s.images, err = net.Listen("tcp", images.String())
	if err != nil {
		return s, errors.Join(err, s.web.Close(), s.dnsTCP.Close(), s.dnsUDP.Close())
	}
	return s, nil
}

// serve runs until the context ends or a server fails, and closes the sockets.
func (s sockets) serve(ctx context.Context, dir string, log *slog.Logger) error {
	web := &http.Server{Handler: fileHandler(dir, log), ReadHeaderTimeout: time.Minute}
	images := registryServer(dir)
	names := resolver{site: s.web.Addr().(*net.TCPAddr).IP, log: log}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return web.Serve(s.web) })
	group.Go(func() error { return images.ServeTLS(s.images, "", "") })
	group.Go((&dns.Server{Listener: s.dnsTCP, Handler: names}).ActivateAndServe)
	group.Go((&dns.Server{PacketConn: s.dnsUDP, Handler: names}).ActivateAndServe)
	<-running.Done()
	_ = web.Close()
	_ = images.Close()
	_ = s.dnsTCP.Close()
	_ = s.dnsUDP.Close()
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// fileHandler serves the files in dir. A request for a symbolic link is redirected to the link's target.
func fileHandler(dir string, log *slog.Logger) http.Handler {
	files := http.FileServer(http.Dir(dir))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		log.Info("http", "from", r.RemoteAddr, "method", r.Method, "path", r.URL.Path, "range", r.Header.Get("Range"))
		name := path.Clean("/" + r.URL.Path)
		if target, err := os.Readlink(filepath.Join(dir, name)); err == nil {
			http.Redirect(w, r, "http://"+r.Host+path.Join(path.Dir(name), target), http.StatusFound)
			return
		}
		files.ServeHTTP(w, r)
	})
}
