package vm

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/upikit/upikit/internal/host/homedir"
	"github.com/upikit/upikit/report"
)

// sshTarget is a daemon behind an SSH server. upikit does not use go-libvirt's SSH dialer, because it always asks for
// an ECDSA host key, whichever key is known, and leaves the SSH session open after a close.
type sshTarget struct {
	user, host, port    string
	keyFile, knownHosts string
	sockets             []string
}

// parseSSH reads libvirt's own parameters: socket, keyfile and known_hosts.
func parseSSH(u *url.URL) sshTarget {
	query := u.Query()
	target := sshTarget{
		user: u.User.Username(), host: u.Hostname(), port: cmp.Or(u.Port(), "22"),
		keyFile:    cmp.Or(query.Get("keyfile"), findSSHFile("id_ed25519", "id_ecdsa", "id_rsa")),
		knownHosts: cmp.Or(query.Get("known_hosts"), findSSHFile("known_hosts")),
		sockets:    []string{modularSocket, monolithicSocket},
	}
	if current, err := user.Current(); err == nil && target.user == "" {
		target.user = current.Username
	}
	if query.Has("socket") {
		target.sockets = []string{query.Get("socket")}
	}
	return target
}

// findSSHFile returns the first of the named files that exists in ~/.ssh. It searches the home of the user who ran sudo
// first, and then the home of the current user.
func findSSHFile(names ...string) (path string) {
	for _, home := range homedir.All() {
		for _, name := range names {
			path = filepath.Join(home, ".ssh", name)
			if _, err := os.Stat(path); err == nil {
				return path
			}
		}
	}
	return path
}

func (t sshTarget) address() string { return net.JoinHostPort(t.host, t.port) }

// tunnel is a connection to a socket on the remote machine. Closing it ends the SSH session.
type tunnel struct {
	net.Conn
	client *ssh.Client
}

func (t tunnel) Close() error { return t.client.Close() }

func (t sshTarget) dial() (net.Conn, error) {
	conn, err := net.DialTimeout("tcp", t.address(), remoteDialTimeout)
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(2 * remoteDialTimeout))
	client, err := t.login(conn)
	if err == nil {
		for _, socket := range t.sockets {
			var inner net.Conn
			inner, err = client.Dial("unix", socket)
			if err == nil {
				_ = conn.SetDeadline(time.Time{})
				return tunnel{inner, client}, nil
			}
		}
	}
	_ = conn.Close()
	return nil, t.explain(err)
}

func (t sshTarget) login(conn net.Conn) (*ssh.Client, error) {
	checkHost, err := knownhosts.New(t.knownHosts)
	if err != nil {
		return nil, err
	}
	// Use the agent and the key file. Either one may be missing.
	var signers []ssh.Signer
	if socket, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK")); err == nil {
		defer socket.Close()
		signers, _ = agent.NewClient(socket).Signers()
	}
	key, _ := os.ReadFile(t.keyFile)
	if signer, err := ssh.ParsePrivateKey(key); err == nil {
		signers = append(signers, signer)
	}
	client, channels, requests, err := ssh.NewClientConn(conn, t.address(), &ssh.ClientConfig{
		User: t.user, Auth: []ssh.AuthMethod{ssh.PublicKeys(signers...)},
		HostKeyCallback: checkHost, HostKeyAlgorithms: t.hostKeyAlgorithms(checkHost, conn.RemoteAddr()),
	})
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(client, channels, requests), nil
}

// hostKeyAlgorithms lists the host key algorithms to offer. Those with a known key for the host come first, because a
// server presents only one key.
func (t sshTarget) hostKeyAlgorithms(checkHost ssh.HostKeyCallback, remote net.Addr) []string {
	all := ssh.SupportedAlgorithms().HostKeys
	plain := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return strings.Contains(name, "-cert-") })
	// The library lists a host's known keys only in the error for a wrong key, so check a dummy key.
	dummyKey, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	refusal, ok := errors.AsType[*knownhosts.KeyError](checkHost(t.address(), remote, dummyKey))
	if !ok {
		return plain
	}
	file, _ := os.ReadFile(t.knownHosts)
	lines := strings.Split(string(file), "\n")
	var first []string
	rest := plain
	for _, known := range refusal.Want {
		switch {
		case known.Line <= len(lines) && strings.HasPrefix(strings.TrimSpace(lines[known.Line-1]), "@cert-authority"):
			rest = all // This list starts with the certificate algorithms.
		case known.Key.Type() == ssh.KeyAlgoRSA:
			first = append(first, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		case slices.Contains(plain, known.Key.Type()):
			first = append(first, known.Key.Type())
		}
	}
	return append(first, rest...)
}

func (t sshTarget) explain(err error) error {
	keys, refused := errors.AsType[*knownhosts.KeyError](err)
	scan := fmt.Sprintf("check the host's fingerprints, then run `ssh-keyscan -p %s %s >>%s`", t.port, t.host, t.knownHosts)
	switch {
	case refused && len(keys.Want) > 0:
		return report.Errorf(report.KindHost, "the SSH host key has changed and does not match the key at %s:%d", t.knownHosts, keys.Want[0].Line).
			WithRemedy("this could be a man-in-the-middle attack; if the host was reinstalled, remove the old key with `ssh-keygen -R '%s'`, %s",
				knownhosts.Normalize(t.address()), scan)
	case refused, errors.Is(err, fs.ErrNotExist):
		return report.Errorf(report.KindHost, "the SSH host key is not in %s", t.knownHosts).WithRemedy("%s", scan)
	case strings.Contains(err.Error(), "unable to authenticate"):
		return report.Errorf(report.KindHost, "SSH authentication failed: the host accepts none of the available keys").
			WithRemedy("copy your key to the host with `ssh-copy-id`, specify a key with ?keyfile=PATH in the URI, " +
				"or keep your SSH agent available with `sudo --preserve-env=SSH_AUTH_SOCK`")
	case errors.As(err, new(*ssh.OpenChannelError)):
		return report.Errorf(report.KindHost, "SSH login succeeded, but the libvirt socket is not accessible: %w", err).
			WithRemedy("start libvirt on that host, and log in as root or as a member of its libvirt group")
	}
	return err
}
