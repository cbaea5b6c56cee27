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
	// apiStartedPort answers once that server is ready. Asking the server itself would slow its start.
	apiStartedPort = "6445"

	dialTimeout = 10 * time.Second
)

// awaitAPIServer returns the server's address and this node's, once the server has started.
func awaitAPIServer(log unit, host string) (server, own string) {
	log.until("the API server", func() (err error) {
		own, err = reach(net.JoinHostPort(host, apiStartedPort))
		return err
	})
	return net.JoinHostPort(host, apiServerPort), own
}

// forwardAPI passes each connection to the address that target gives. When ctx ends it cuts them, as a server that stops would.
func forwardAPI(ctx context.Context, target func() string) error {
	listener, err := net.Listen("tcp", ":"+apiPort)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	go accept(listener, func(client net.Conn) {
		defer client.Close()
		defer context.AfterFunc(ctx, func() { client.Close() })()
		server, err := net.DialTimeout("tcp", target(), dialTimeout)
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

// answer accepts connections on a port and closes them, for reach to find.
func answer(port string) error {
	listener, err := net.Listen("tcp", ":"+port)
	if err == nil {
		go accept(listener, func(conn net.Conn) { conn.Close() })
	}
	return err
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
