package main

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
)

const idleConnections = 200

// abandonedWait is a little longer than the 30 s for which both load balancers keep an idle half-closed connection.
const abandonedWait = 35 * time.Second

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
	abandoned, err := descriptorsOfClosedClients(b, upikit, haproxy)
	if err != nil {
		return nil, err
	}
	return []row{{
		measure: "File descriptors per idle connection", goal: "2", result: pair[0].format(""), met: math.Round(10*pair[0].median()) <= 20,
		detail: fmt.Sprintf("HAProxy %s; %d connections per round, each after 256 KiB", pair[1].format(""), idleConnections),
	}, abandoned}, nil
}

// descriptorsPerConnection returns how many file descriptors a load balancer uses for each idle connection. It first
// transfers enough data on each connection for splicing to start. The connections stay open until the benchmark ends.
func descriptorsPerConnection(b *bench, d daemon, address string) (float64, error) {
	before, err := d.descriptorCount()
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
	after, err := d.descriptorCount()
	return float64(after-before) / idleConnections, err
}

// descriptorsOfClosedClients measures how many descriptors are left of clients that have closed while their backend stays
// silent. Both load balancers wait at the same time, and only once.
func descriptorsOfClosedClients(b *bench, upikit, haproxy daemon) (row, error) {
	if err := b.silentBackend(control0 + ":22623"); err != nil {
		return row{}, err
	}
	var ours, theirs float64
	var both errgroup.Group
	both.Go(func() (err error) {
		ours, err = descriptorsPerClosedClient(b, upikit, upikitAddress+":22623")
		return err
	})
	both.Go(func() (err error) {
		theirs, err = descriptorsPerClosedClient(b, haproxy, peerAddress+":22623")
		return err
	})
	if err := both.Wait(); err != nil {
		return row{}, err
	}
	return row{
		measure: "File descriptors per closed client of a silent backend", goal: "0", result: formatNumber(ours), met: math.Round(10*ours) <= 0,
		detail: fmt.Sprintf("HAProxy %s; %d clients, %s after they closed", formatNumber(theirs), idleConnections, abandonedWait),
	}, nil
}

func descriptorsPerClosedClient(b *bench, d daemon, address string) (float64, error) {
	before, err := d.descriptorCount()
	if err != nil {
		return 0, err
	}
	for range idleConnections {
		// The first clients are refused until the backend has passed a health check.
		if err := b.eventually(func() error { return readGreetingAndClose(address) }); err != nil {
			return 0, err
		}
	}
	select {
	case <-b.ctx.Done():
		return 0, b.ctx.Err()
	case <-time.After(abandonedWait):
	}
	after, err := d.descriptorCount()
	return float64(after-before) / idleConnections, err
}

func readGreetingAndClose(address string) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(5 * time.Second))
	_, err = conn.Read(make([]byte, 1))
	return err
}

// silentBackend sends one byte to each client, which shows that the client has reached it. After that, it neither reads
// nor closes the connection until the benchmark ends.
func (b *bench) silentBackend(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	b.addCleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			defer conn.Close()
			fmt.Fprint(conn, "!")
		}
	}()
	return nil
}

func (d daemon) descriptorCount() (int, error) {
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", d.Process.Pid))
	return len(open), err
}
