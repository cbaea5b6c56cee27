package vm

import (
	"cmp"
	"context"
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

	"github.com/digitalocean/go-libvirt/socket/dialers"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/upikit/upikit/report"
)

const remoteDialLimit = 15 * time.Second

// remoteEndpoint reads libvirt's own parameters: socket, keyfile and known_hosts for SSH, and pkipath for TLS.
func remoteEndpoint(u *url.URL) endpoint {
	query := u.Query()
	if u.Scheme != "qemu+ssh" {
		var options []dialers.TLSOption
		if u.Port() != "" {
			options = append(options, dialers.UseTLSPort(u.Port()))
		}
		if query.Has("pkipath") {
			options = append(options, dialers.UsePKIPath(query.Get("pkipath")))
		}
		return endpoint{sockets: []string{""}, remote: func(string) (net.Conn, error) { return dialers.NewTLS(u.Hostname(), options...).Dial() }}
	}
	knownHosts := cmp.Or(query.Get("known_hosts"), inSSHDir("known_hosts"))
	sockets := []string{modularSocket, monolithicSocket}
	if query.Has("socket") {
		sockets = []string{query.Get("socket")}
	}
	return endpoint{sockets: sockets, remote: func(socket string) (net.Conn, error) {
		conn, err := dialers.NewSSH(u.Hostname(),
			dialers.UseSSHUsername(u.User.Username()), dialers.UseSSHPort(u.Port()), dialers.WithRemoteSocket(socket),
			dialers.UseKnownHostsFile(knownHosts), dialers.UseKeyFile(cmp.Or(query.Get("keyfile"), inSSHDir("id_ed25519", "id_ecdsa", "id_rsa"))),
			dialers.WithSSHAuthMethods(new(dialers.SSHAuthMethods).Agent().PrivKey()),
		).Dial()
		if err != nil {
			return nil, explainSSH(err, u.Hostname(), cmp.Or(u.Port(), "22"), knownHosts)
		}
		return conn, nil
	}}
}

// inSSHDir gives the first of the files that the person who ran sudo has, or else the current user.
func inSSHDir(names ...string) (path string) {
	var homes []string
	if person, err := user.Lookup(os.Getenv("SUDO_USER")); err == nil {
		homes = append(homes, person.HomeDir)
	}
	if home, err := os.UserHomeDir(); err == nil {
		homes = append(homes, home)
	} else if current, err := user.Current(); err == nil {
		homes = append(homes, current.HomeDir)
	}
	for _, home := range homes {
		for _, name := range names {
			path = filepath.Join(home, ".ssh", name)
			if _, err := os.Stat(path); err == nil {
				return path
			}
		}
	}
	return path
}

func explainSSH(err error, host, port, knownHosts string) error {
	keys, refused := errors.AsType[*knownhosts.KeyError](err)
	scan := fmt.Sprintf("check the host's fingerprints, then run `ssh-keyscan -p %s %s >>%s`", port, host, knownHosts)
	switch {
	case refused && len(keys.Want) > 0 && !slices.ContainsFunc(keys.Want, func(k knownhosts.KnownKey) bool { return k.Key.Type() != ssh.KeyAlgoED25519 }):
		// The dialer asks for an ECDSA key first, whatever is known.
		return report.Errorf(report.KindHost, "its host key is not the one in %s, which has only its Ed25519 key", knownHosts).
			WithRemedy("upikit needs the ECDSA key too. If `ssh` also refuses the host, someone may be in between; otherwise %s", scan)
	case refused && len(keys.Want) > 0:
		return report.Errorf(report.KindHost, "its host key has changed from the one at %s:%d", knownHosts, keys.Want[0].Line).
			WithRemedy("someone may be in between; if the host was reinstalled, remove the old key with `ssh-keygen -R '%s'`, and %s", knownhosts.Normalize(net.JoinHostPort(host, port)), scan)
	case refused, errors.Is(err, fs.ErrNotExist) && strings.Contains(err.Error(), knownHosts):
		return report.Errorf(report.KindHost, "its host key is not in %s", knownHosts).WithRemedy("%s", scan)
	case strings.Contains(err.Error(), "unable to authenticate"):
		return report.Errorf(report.KindHost, "it accepts none of the SSH keys").
			WithRemedy("use `ssh-copy-id`; give a key with ?keyfile=PATH in the URI, or keep your agent with `sudo --preserve-env=SSH_AUTH_SOCK`")
	case errors.As(err, new(*ssh.OpenChannelError)):
		return report.Errorf(report.KindHost, "SSH works, but libvirt's socket is out of reach: %w", err).
			WithRemedy("start libvirt there, and log in as root or as a member of its libvirt group")
	}
	return err
}

// dialRemote abandons a dial that outlasts its limit, since the dialers take no context.
func (e endpoint) dialRemote(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, remoteDialLimit, fmt.Errorf("no answer within %s", remoteDialLimit))
	defer cancel()
	var conn net.Conn
	done := make(chan error)
	go func() {
		var err error
		for _, socket := range e.sockets {
			if conn, err = e.remote(socket); !errors.As(err, new(*ssh.OpenChannelError)) {
				break
			}
		}
		select {
		case done <- err:
		case <-ctx.Done():
			if err == nil {
				conn.Close()
			}
		}
	}()
	select {
	case err := <-done:
		return conn, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
