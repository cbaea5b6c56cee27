// Package remote runs commands on a node over SSH, as the user core.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	dialTimeout = 10 * time.Second
	// loginTimeout leaves time to type a key's passphrase.
	loginTimeout = 2 * time.Minute
)

// ErrRefused is wrapped by the error that is returned when the node accepts none of the keys.
var ErrRefused = errors.New("the node rejected all SSH keys")

// ErrUnreachable is wrapped by the error that is returned when the node's SSH server is not responding.
var ErrUnreachable = errors.New("SSH is not responding")

// Node is a machine and the credentials to log in to it.
type Node struct {
	Address netip.Addr
	// Port is 22 if zero.
	Port uint16
	// KeyFile is a private key with no passphrase.
	KeyFile string
	// Signers are used if KeyFile is empty.
	Signers []ssh.Signer
}

// session logs in. The connection lasts until disconnect is called or ctx ends.
func (n Node) session(ctx context.Context) (session *ssh.Session, disconnect func(), err error) {
	signers, err := n.signers()
	if err != nil {
		return nil, nil, err
	}
	address := netip.AddrPortFrom(n.Address, cmp.Or(n.Port, 22)).String()
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	disconnect = func() { stop(); _ = conn.Close() }
	session, err = login(conn, signers)
	if err != nil {
		disconnect()
		return nil, nil, fmt.Errorf("log in to %s: %w", address, cmp.Or(ctx.Err(), err))
	}
	return session, disconnect, nil
}

func login(conn net.Conn, signers []ssh.Signer) (*ssh.Session, error) {
	_ = conn.SetDeadline(time.Now().Add(loginTimeout))
	client, channels, requests, err := ssh.NewClientConn(conn, conn.RemoteAddr().String(), &ssh.ClientConfig{
		User: "core", Auth: []ssh.AuthMethod{ssh.PublicKeys(signers...)},
		// A node creates its host key at first boot, so there is no known key to compare with. The
		// address is on the cluster's own bridge, and a public key login reveals nothing that a server could reuse.
		HostKeyCallback: ssh.InsecureIgnoreHostKey(),
	})
	if err != nil {
		// The SSH library has no error type for these two failures.
		if text := err.Error(); strings.Contains(text, "unable to authenticate") || strings.Contains(text, "authentication failures") {
			return nil, ErrRefused
		}
		return nil, err
	}
	session, err := ssh.NewClient(client, channels, requests).NewSession()
	_ = conn.SetDeadline(time.Time{})
	return session, err
}

func (n Node) signers() ([]ssh.Signer, error) {
	if n.KeyFile == "" {
		return n.Signers, nil
	}
	data, err := os.ReadFile(n.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("read the SSH key: %w", err)
	}
	signer, err := ssh.ParsePrivateKey(data)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", n.KeyFile, err)
	}
	return []ssh.Signer{signer}, nil
}
