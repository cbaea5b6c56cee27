// Relay makes a rig's status page available on the real host. `relay inside` runs in the rig, and `relay outside`
// runs on the host. They share only a Unix socket in their working directory, so the rig still has no external
// network.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/upikit/upikit/internal/state"
)

const (
	// socket is relative, since a socket's path is limited to 107 bytes.
	socket     = "page.sock"
	pagePort   = 8080
	portsToTry = 100
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "relay:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 1 && args[0] == "inside":
		return inside()
	case len(args) == 1 && args[0] == "outside":
		return outside(pagePort, pagePort+portsToTry-1)
	case len(args) == 2 && args[0] == "outside":
		port, err := strconv.Atoi(args[1])
		if err != nil {
			return fmt.Errorf("%q is not a port number", args[1])
		}
		return outside(port, port)
	default:
		return errors.New("usage: relay inside | relay outside [PORT]")
	}
}

func inside() error {
	if os.Getenv("UPIKIT_RIG_DIR") == "" {
		return errors.New("`relay inside` runs only inside the rig")
	}
	if err := os.Remove(socket); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	// The outer half runs without privileges.
	if err := os.Chmod(socket, 0o666); err != nil {
		return err
	}
	return serve(listener, toCluster(func() []string { return pageAddresses(state.Store("/var/lib/upikit")) }))
}

// outside serves the page on the first free port from first to last. It prints the URL when it is listening.
func outside(first, last int) error {
	listener, err := listenFrom(first, last)
	if err != nil {
		return err
	}
	fmt.Printf("http://%s/\n", listener.Addr())
	return serve(listener, toRig(socket))
}

func listenFrom(first, last int) (net.Listener, error) {
	for port := first; ; port++ {
		listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
		if !errors.Is(err, syscall.EADDRINUSE) {
			return listener, err
		}
		if port == last {
			return nil, fmt.Errorf("port %d is in use: specify another port with --port", port)
		}
	}
}

func serve(listener net.Listener, handler http.Handler) error {
	return (&http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}).Serve(listener)
}
