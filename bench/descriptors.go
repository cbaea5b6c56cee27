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
	upikit, haproxy, err := balancers(b)
	if err != nil {
		return nil, err
	}
	pair, err := alternate(b.rounds,
		func() (float64, error) { return heldWhileIdle(b, upikit, ours) },
		func() (float64, error) { return heldWhileIdle(b, haproxy, theirs) })
	if err != nil {
		return nil, err
	}
	return []row{{
		measure: "Descriptors an idle connection", goal: "2", result: pair[0].show(""), met: math.Round(10*pair[0].median()) <= 20,
		detail: fmt.Sprintf("HAProxy %s; %d connections a round, each after 256 KiB", pair[1].show(""), idleConnections),
	}}, nil
}

// heldWhileIdle first sends enough through each connection for a balancer to splice it. They stay open until the measure ends.
func heldWhileIdle(b *bench, d daemon, address string) (float64, error) {
	held := fmt.Sprintf("/proc/%d/fd", d.Process.Pid)
	before, err := os.ReadDir(held)
	if err != nil {
		return 0, err
	}
	for range idleConnections {
		conn, err := net.Dial("tcp", address+":443")
		if err != nil {
			return 0, err
		}
		b.later(func() { conn.Close() })
		fmt.Fprint(conn, "GET / HTTP/1.1\r\nHost: bench\r\nRange: bytes=0-262143\r\n\r\n")
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil {
			return 0, err
		}
		_, err = io.Copy(io.Discard, response.Body)
		if response.Body.Close(); err != nil {
			return 0, err
		}
	}
	after, err := os.ReadDir(held)
	return float64(len(after)-len(before)) / idleConnections, err
}
