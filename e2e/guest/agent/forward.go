package main

import (
	"context"
	"io"
	"net"
	"time"
)

const (
	apiPort = "6443"
	// apiServerPort is where control0 runs the one real API server. A node offers
	// it on apiPort only for as long as a real node would have a server of its own.
	apiServerPort = "6444"
	apiServerNode = "control0"

	dialTimeout = 10 * time.Second
)

func apiServerAddress(c *cluster) string {
	return net.JoinHostPort(apiServerNode+"."+c.domain, apiServerPort)
}

// forwardAPI passes connections to target. When ctx ends it cuts them, as a server that stops would.
func forwardAPI(ctx context.Context, target string) error {
	listener, err := net.Listen("tcp", ":"+apiPort)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	go accept(listener, func(client net.Conn) {
		defer client.Close()
		defer context.AfterFunc(ctx, func() { client.Close() })()
		server, err := net.DialTimeout("tcp", target, dialTimeout)
		if err != nil {
			return
		}
		defer server.Close()
		go func() {
			_, _ = io.Copy(server, client)
			server.Close()
		}()
		_, _ = io.Copy(client, server)
	})
	return nil
}

func accept(listener net.Listener, handle func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go handle(conn)
	}
}

// reach checks that something listens at target, and returns this node's address.
func reach(target string) (string, error) {
	conn, err := net.DialTimeout("tcp", target, dialTimeout)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	address, _, err := net.SplitHostPort(conn.LocalAddr().String())
	return address, err
}
