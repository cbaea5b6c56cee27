package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
)

const (
	routerKeyPair = "/etc/kubernetes/router"
	// A router does not start while the file routerBlockFile exists.
	routerBlockFile = "/etc/rig-no-router"

	canaryHost  = "canary-openshift-ingress-canary"
	oauthHost   = "oauth-openshift"
	consoleHost = "console-openshift-console"
)

func runRouter(j *journal, domain string, reader *api) {
	j.unit("router").until("its pod", func() error {
		if exists(routerBlockFile) {
			return errors.New(routerBlockFile + " exists")
		}
		return serveRouter(domain, reader)
	})
}

// serveRouter serves the cluster's built-in routes and the routes of apps, on ports 80 and 443.
func serveRouter(domain string, reader *api) error {
	pages := map[string]string{
		canaryHost:  "Healthcheck requested",
		consoleHost: "<!DOCTYPE html><title>OKD</title><p>The rig's stand-in for the console.",
	}
	oauth := oauthServer(reader)
	router := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, _, _ := strings.Cut(strings.ToLower(r.Host), ":")
		route, inDomain := strings.CutSuffix(host, ".apps."+domain)
		page, known := pages[route]
		switch {
		case inDomain && route == oauthHost && r.TLS != nil:
			oauth.ServeHTTP(w, r)
		case !inDomain || !known:
			serveApp(w, reader, host)
		case r.TLS == nil:
			http.Redirect(w, r, "https://"+host+r.URL.RequestURI(), http.StatusFound)
		default:
			fmt.Fprintln(w, page)
		}
	})
	plain, err := net.Listen("tcp", ":80")
	if err != nil {
		return err
	}
	go http.Serve(plain, router) //nolint:errcheck // It returns only when closed.
	return serveTLS(context.Background(), ":443", routerKeyPair, router)
}

func serveApp(w http.ResponseWriter, reader *api, host string) {
	routes, _ := reader.list("/apis/route.openshift.io/v1/routes")
	for _, route := range routes {
		if page := route.Metadata.Annotations[pageAnnotation]; page != "" && route.Status.Ingress[0].Host == host {
			fmt.Fprintln(w, page)
			return
		}
	}
	http.Error(w, "Application is not available", http.StatusServiceUnavailable)
}
