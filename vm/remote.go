package vm

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"time"

	"github.com/digitalocean/go-libvirt/socket/dialers"
)

const remoteDialTimeout = 15 * time.Second

func remoteEndpoint(u *url.URL) endpoint {
	if u.Scheme == "qemu+ssh" {
		return endpoint{remote: parseSSH(u).dial}
	}
	var options []dialers.TLSOption
	if u.Port() != "" {
		options = append(options, dialers.UseTLSPort(u.Port()))
	}
	if query := u.Query(); query.Has("pkipath") {
		options = append(options, dialers.UsePKIPath(query.Get("pkipath")))
	}
	return endpoint{remote: func() (net.Conn, error) { return dialers.NewTLS(u.Hostname(), options...).Dial() }}
}

// dialRemote connects to a remote daemon. It abandons the attempt after a timeout, because the dialers take no context.
func (e endpoint) dialRemote(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, remoteDialTimeout, fmt.Errorf("no response within %s", remoteDialTimeout))
	defer cancel()
	var conn net.Conn
	done := make(chan error)
	go func() {
		var err error
		conn, err = e.remote()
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
