package vm

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"runtime"
	"strings"

	"github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"

	"github.com/upikit/upikit/report"
)

const (
	// The QEMU daemon passes network and storage calls on to their own daemons.
	modularSocket    = "/run/libvirt/virtqemud-sock"
	monolithicSocket = "/run/libvirt/libvirt-sock"
)

// endpoint describes where to connect to a libvirt daemon.
type endpoint struct {
	sockets []string
	// local is false for a custom socket, which may be forwarded from another machine.
	local bool
	// remote is set for a daemon on another machine, and is used instead of the sockets.
	remote func() (net.Conn, error)
}

func parseURI(uri string) (endpoint, error) {
	invalidURI := func(why string) (endpoint, error) {
		// The message does not include the URI, because it may contain a password.
		return endpoint{}, report.Errorf(report.KindConfig, "the libvirt URI %s", why).
			WithRemedy("in lab.yaml, set libvirt.uri or the URI under hosts to qemu:///system for this host, " +
				"or to qemu+ssh://root@HOST/system or qemu+tls://HOST/system for a remote host")
	}
	u, err := url.Parse(uri)
	switch {
	case err != nil:
		return invalidURI("is not a valid URI")
	case u.Scheme != "qemu" && !strings.HasPrefix(u.Scheme, "qemu+"):
		return invalidURI("does not use the QEMU driver")
	case u.Hostname() != "" && u.Path == "/system" && (u.Scheme == "qemu+ssh" || u.Scheme == "qemu+tls" || u.Scheme == "qemu"):
		if _, has := u.User.Password(); has || u.Query().Has("no_verify") {
			return invalidURI("must not contain a password or the no_verify option")
		}
		return remoteEndpoint(u), nil
	case u.Host != "" && u.Host != "system" && u.Host != "session", u.Scheme != "qemu" && u.Scheme != "qemu+unix":
		return invalidURI("is not a supported remote URI: it must use SSH or TLS, include a host name and end in /system")
	case u.Path == "/session":
		return invalidURI("refers to a user session, which cannot create a NAT network")
	case u.Path != "/system" || u.Host != "":
		return invalidURI("does not end in ///system")
	}
	switch socket := u.Query().Get("socket"); strings.TrimPrefix(socket, "/var") {
	case "":
		return endpoint{sockets: []string{modularSocket, monolithicSocket}, local: true}, nil
	case modularSocket, monolithicSocket:
		return endpoint{sockets: []string{socket}, local: true}, nil
	default:
		return endpoint{sockets: []string{socket}}, nil
	}
}

func (e endpoint) open(ctx context.Context) (*session, error) {
	dialed, err := e.dial(ctx)
	if err != nil {
		return nil, err
	}
	conn := &timedConn{Conn: dialed}
	s := &session{Libvirt: libvirt.NewWithDialer(dialers.NewAlreadyConnected(&orderedConn{Conn: conn})), conn: conn, local: e.local}
	_, err = runWithTimeout(ctx, s, queryTimeout, func(s *session) (struct{}, error) { return struct{}{}, s.ConnectToURI(libvirt.QEMUSystem) })
	if err != nil {
		s.close()
		return nil, explain("connect to libvirt at "+conn.RemoteAddr().String(), err)
	}
	return s, nil
}

// dial connects to the daemon. It tries each socket in turn, because a stopped daemon can leave a stale socket behind.
func (e endpoint) dial(ctx context.Context) (net.Conn, error) {
	if e.remote != nil {
		return e.dialRemote(ctx)
	}
	var dialer net.Dialer
	var failure error
	for _, socket := range e.sockets {
		conn, err := dialer.DialContext(ctx, "unix", socket)
		if err == nil {
			return conn, nil
		}
		if failure == nil || errors.Is(failure, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			failure = err
		}
	}
	return nil, e.explainDial(failure, runtime.GOARCH)
}
