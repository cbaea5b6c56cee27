package main

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os"
)

const idleConnections = 200

func descriptors(b *bench) ([]row, error) {
	upikit, haproxy, err := startLoadBalancers(b)
	if err != nil {
		return nil, err
	}
	pair, err := alternate(b.rounds,
		func() (float64, error) { return descriptorsPerConnection(b, upikit, upikitAddress) },
		func() (float64, error) { return descriptorsPerConnection(b, haproxy, peerAddress) })
	if err != nil {
		return nil, err
	}
	return []row{{
		measure: "File descriptors per idle connection", goal: "2", result: pair[0].format(""), met: math.Round(10*pair[0].median()) <= 20,
		detail: fmt.Sprintf("HAProxy %s; %d connections per round, each after 256 KiB", pair[1].format(""), idleConnections),
	}}, nil
}

// descriptorsPerConnection returns how many file descriptors a load balancer uses for each idle connection. It first
// transfers enough data on each connection for splicing to start. The connections stay open until the benchmark ends.
func descriptorsPerConnection(b *bench, d daemon, address string) (float64, error) {
	fdDir := fmt.Sprintf("/proc/%d/fd", d.Process.Pid)
	before, err := os.ReadDir(fdDir)
	if err != nil {
		return 0, err
	}
	for range idleConnections {
		conn, err := net.Dial("tcp", address+":443")
		if err != nil {
			return 0, err
		}
		b.addCleanup(func() { conn.Close() })
		fmt.Fprint(conn, "GET / HTTP/1.1\r\nHost: bench\r\nRange: bytes=0-262143\r\n\r\n")
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil {
			return 0, err
		}
		_, err = io.Copy(io.Discard, response.Body)
		response.Body.Close()
		if err != nil {
			return 0, err
		}
	}
	after, err := os.ReadDir(fdDir)
	return float64(len(after)-len(before)) / idleConnections, err
}
