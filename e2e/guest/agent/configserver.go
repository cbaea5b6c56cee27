package main

import (
	"context"
	"crypto/tls"
	"io"
	stdlog "log"
	"net/http"
	"slices"
	"strings"
)

// serveConfigs starts the machine config server. On the bootstrap node, it serves only the master pool.
func serveConfigs(ctx context.Context, j *journal, c *cluster, pools ...role) error {
	log := j.unit("machine-config-server")
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /config/{pool}", func(w http.ResponseWriter, r *http.Request) {
		pool := role(r.PathValue("pool"))
		log.printf("Pool %s requested by address:%q User-Agent:%q", pool, r.RemoteAddr, r.UserAgent())
		if !slices.Contains(pools, pool) {
			log.printf("refusing to serve bootstrap configuration to pool %q", pool)
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		// The real server would answer with spec 2.2, which no current Ignition reads.
		if !strings.Contains(r.Header.Get("Accept"), "application/vnd.coreos.ignition+json") {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		config, err := renderPool(c, pool)
		if err != nil {
			log.printf("couldn't get config for pool %s: %v", pool, err)
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(config)
	})
	return serveTLS(ctx, ":22623", c.tls("machine-config-server"), mux)
}

// serveTLS serves in the background, with the certificate in keyPair.crt and keyPair.key.
func serveTLS(ctx context.Context, address, keyPair string, handler http.Handler) error {
	certificate, err := tls.LoadX509KeyPair(keyPair+".crt", keyPair+".key")
	if err != nil {
		return err
	}
	return serveWith(ctx, address, &tls.Config{Certificates: []tls.Certificate{certificate}}, handler)
}

func serveWith(ctx context.Context, address string, config *tls.Config, handler http.Handler) error {
	listener, err := tls.Listen("tcp", address, config)
	if err != nil {
		return err
	}
	// Discard the error log, where each TCP health check of the load balancer would appear as a failed handshake.
	server := &http.Server{Handler: handler, ErrorLog: stdlog.New(io.Discard, "", 0)}
	context.AfterFunc(ctx, func() { server.Close() })
	go server.Serve(listener) //nolint:errcheck // It returns only when closed.
	return nil
}
