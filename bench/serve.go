package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/upikit/upikit/report"
)

// The services, their peers and the nodes all have addresses on the rig's loopback.
const (
	subnet   = "192.168.150.0/24"
	ours     = "192.168.150.2"
	theirs   = "192.168.150.3"
	control0 = "192.168.150.100"
)

// The workers of the usual cluster, and of one with ten times its five nodes.
const usualWorkers, manyWorkers = 2, 47

func (b *bench) writeLab(workers int) error {
	return b.write("lab.yaml", "apiVersion: upikit/v1\nnetwork: {subnet: %s, services: %s}\nworkers: {count: %d}\n", subnet, ours, workers)
}

// plan gives the measure a lab with so many workers, and returns what upikit makes of it.
func (b *bench) plan(workers int) (plan report.Plan, err error) {
	if err := b.writeLab(workers); err != nil {
		return plan, err
	}
	out, err := b.run("upikit", "plan", "--output", "json")
	if err != nil {
		return plan, err
	}
	return plan, json.Unmarshal([]byte(out), &plan)
}

// claimSubnet makes every address of the subnet the rig's own. Planning must come first, since it refuses a subnet in use.
func (b *bench) claimSubnet() error {
	b.later(func() { _ = b.shell(`ip address del "$1/24" dev lo`, ours) })
	return b.shell(`ip address add "$1/24" dev lo`, ours)
}

func (b *bench) serve() (daemon, error) {
	return b.start(listens(ours+":8080"), "upikit", "serve")
}

// serveUsual runs the services of 3+2.
func (b *bench) serveUsual() (report.Plan, daemon, error) {
	plan, err := b.plan(usualWorkers)
	if err == nil {
		err = b.claimSubnet()
	}
	if err != nil {
		return plan, daemon{}, err
	}
	services, err := b.serve()
	return plan, services, err
}

// backend serves a handler at an address until the measure ends.
func (b *bench) backend(address string, secure bool, handler http.HandlerFunc) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}}
	if secure {
		server.StartTLS()
	} else {
		server.Start()
	}
	b.later(server.Close)
	return nil
}

func listens(address string) func() error {
	return func() error {
		conn, err := net.DialTimeout("tcp", address, time.Second)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

func answers(urls ...string) func() error {
	client := &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	return func() error {
		for _, url := range urls {
			response, err := client.Head(url)
			if err != nil {
				return err
			}
			if response.Body.Close(); response.StatusCode != http.StatusOK {
				return fmt.Errorf("%s answers %s", url, response.Status)
			}
		}
		return nil
	}
}
