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

// sshTarget is a daemon behind an SSH server. go-libvirt's own dialer asks for an
// ECDSA host key whichever is known, and leaves the login open after a close.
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

// findSSHFile gives the first of the files that the person who ran sudo has, or else the current user.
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

// tunnel is a socket on the other machine. Closing it ends the login.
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
			if inner, err = client.Dial("unix", socket); err == nil {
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
	// A missing agent or key leaves the other.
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

// hostKeyAlgorithms puts those first for which the host has a known key, since a server shows only one.
func (t sshTarget) hostKeyAlgorithms(checkHost ssh.HostKeyCallback, remote net.Addr) []string {
	all := ssh.SupportedAlgorithms().HostKeys
	plain := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return strings.Contains(name, "-cert-") })
	// The library lists a host's keys only as it refuses another.
	stranger, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	refusal, ok := errors.AsType[*knownhosts.KeyError](checkHost(t.address(), remote, stranger))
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
			rest = all // which has the certificates first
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
		return report.Errorf(report.KindHost, "its host key has changed from the one at %s:%d", t.knownHosts, keys.Want[0].Line).
			WithRemedy("someone may be in between; if the host was reinstalled, remove the old key with `ssh-keygen -R '%s'`, and %s", knownhosts.Normalize(t.address()), scan)
	case refused, errors.Is(err, fs.ErrNotExist):
		return report.Errorf(report.KindHost, "its host key is not in %s", t.knownHosts).WithRemedy("%s", scan)
	case strings.Contains(err.Error(), "unable to authenticate"):
		return report.Errorf(report.KindHost, "it accepts none of the SSH keys").
			WithRemedy("use `ssh-copy-id`; give a key with ?keyfile=PATH in the URI, or keep your agent with `sudo --preserve-env=SSH_AUTH_SOCK`")
	case errors.As(err, new(*ssh.OpenChannelError)):
		return report.Errorf(report.KindHost, "SSH works, but libvirt's socket is out of reach: %w", err).
			WithRemedy("start libvirt there, and log in as root or as a member of its libvirt group")
	}
	return err
}
