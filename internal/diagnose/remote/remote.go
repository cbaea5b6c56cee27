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

// ErrRefused is wrapped by the error of a login for which the node took none of the keys.
var ErrRefused = errors.New("the node accepts none of the keys")

// ErrUnreachable is wrapped by the error of a node whose SSH server does not answer.
var ErrUnreachable = errors.New("SSH does not answer")

// Node is a machine and the means to log in to it.
type Node struct {
	Address netip.Addr
	// Port is 22 if zero.
	Port uint16
	// KeyFile is a private key with no passphrase.
	KeyFile string
	// Signers are used where there is no KeyFile.
	Signers []ssh.Signer
}

// session logs in. The connection lasts until hangUp is called or ctx ends.
func (n Node) session(ctx context.Context) (session *ssh.Session, hangUp func(), err error) {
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
	hangUp = func() { stop(); _ = conn.Close() }
	if session, err = login(conn, signers); err != nil {
		hangUp()
		return nil, nil, fmt.Errorf("log in to %s: %w", address, cmp.Or(ctx.Err(), err))
	}
	return session, hangUp, nil
}

func login(conn net.Conn, signers []ssh.Signer) (*ssh.Session, error) {
	_ = conn.SetDeadline(time.Now().Add(loginTimeout))
	client, channels, requests, err := ssh.NewClientConn(conn, conn.RemoteAddr().String(), &ssh.ClientConfig{
		User: "core", Auth: []ssh.AuthMethod{ssh.PublicKeys(signers...)},
		// A node makes its host key at its first boot, so there is none to expect. The
		// address is on the cluster's own bridge, and a login gives a server nothing to reuse.
		HostKeyCallback: ssh.InsecureIgnoreHostKey(),
	})
	if err != nil {
		// The library has no type for either refusal.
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
