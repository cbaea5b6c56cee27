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

// endpoint is where a daemon may listen.
type endpoint struct {
	sockets []string
	// local is false for a socket of the user's choice, which may be forwarded from elsewhere.
	local bool
	// remote is set for a daemon on another machine, and takes the place of the sockets.
	remote func() (net.Conn, error)
}

func parseURI(uri string) (endpoint, error) {
	refuse := func(why string) (endpoint, error) {
		// The URI is not quoted, since it may hold a password.
		return endpoint{}, report.Errorf(report.KindConfig, "the libvirt URI %s", why).
			WithRemedy("in libvirt.uri or hosts of lab.yaml, write qemu:///system for this host, and qemu+ssh://root@HOST/system or qemu+tls://HOST/system for another")
	}
	u, err := url.Parse(uri)
	switch {
	case err != nil:
		return refuse("is not a URI")
	case u.Scheme != "qemu" && !strings.HasPrefix(u.Scheme, "qemu+"):
		return refuse("does not name the QEMU driver")
	case u.Hostname() != "" && u.Path == "/system" && (u.Scheme == "qemu+ssh" || u.Scheme == "qemu+tls" || u.Scheme == "qemu"):
		if _, has := u.User.Password(); has || u.Query().Has("no_verify") {
			return refuse("holds a password or turns checks off, and upikit takes neither")
		}
		return remoteEndpoint(u), nil
	case u.Host != "" && u.Host != "system" && u.Host != "session", u.Scheme != "qemu" && u.Scheme != "qemu+unix":
		return refuse("is not that of a remote system daemon over SSH or TLS")
	case u.Path == "/session":
		return refuse("names a user's session, which cannot make a NAT network")
	case u.Path != "/system" || u.Host != "":
		return refuse("does not end in ///system")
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

// dial tries each socket, since a stopped daemon can leave its own behind.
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
