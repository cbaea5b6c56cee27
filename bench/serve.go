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

// The services, the programs they are compared with, and the nodes all have addresses on the rig's loopback
// interface.
const (
	subnet        = "192.168.150.0/24"
	upikitAddress = "192.168.150.2"
	peerAddress   = "192.168.150.3"
	control0      = "192.168.150.100"
)

// These are the worker counts of the default cluster (5 nodes) and of a cluster ten times as large.
const defaultWorkers, manyWorkers = 2, 47

func (b *bench) writeLab(workers int) error {
	return b.write("lab.yaml", "apiVersion: upikit/v1\nnetwork: {subnet: %s, services: %s}\nworkers: {count: %d}\n", subnet, upikitAddress, workers)
}

// plan writes a lab.yaml with the given number of workers, and returns upikit's plan for it.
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

// claimSubnet assigns every address of the subnet to the rig's loopback interface. Call plan first, because upikit
// rejects a subnet that is in use.
func (b *bench) claimSubnet() error {
	b.addCleanup(func() { _ = b.shell(`ip address del "$1/24" dev lo`, upikitAddress) })
	return b.shell(`ip address add "$1/24" dev lo`, upikitAddress)
}

func (b *bench) serve() (daemon, error) {
	return b.start(portIsOpen(upikitAddress+":8080"), "upikit", "serve")
}

// serveDefault starts the services of the default cluster.
func (b *bench) serveDefault() (report.Plan, daemon, error) {
	plan, err := b.plan(defaultWorkers)
	if err == nil {
		err = b.claimSubnet()
	}
	if err != nil {
		return plan, daemon{}, err
	}
	services, err := b.serve()
	return plan, services, err
}

// backend serves a handler at an address until the benchmark ends.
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
	b.addCleanup(server.Close)
	return nil
}

func portIsOpen(address string) func() error {
	return func() error {
		conn, err := net.DialTimeout("tcp", address, time.Second)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

func urlsRespond(urls ...string) func() error {
	client := &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	return func() error {
		for _, url := range urls {
			response, err := client.Head(url)
			if err != nil {
				return err
			}
			response.Body.Close()
			if response.StatusCode != http.StatusOK {
				return fmt.Errorf("%s returned %s", url, response.Status)
			}
		}
		return nil
	}
}
