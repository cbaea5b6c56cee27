package vm

import (
	"context"
	"net"
	"time"

	"github.com/digitalocean/go-libvirt"
)

// session is one connection, used by one operation at a time.
type session struct {
	*libvirt.Libvirt
	conn net.Conn
	// local says that the daemon's files are this host's.
	local bool
	// spent says that it must not be used for another operation.
	spent bool
}

func (s *session) close() { _ = s.conn.Close() }

// leave says goodbye before it closes, or libvirt would log an I/O error.
func (s *session) leave() {
	defer s.close()
	defer time.AfterFunc(time.Second, s.close).Stop()
	_ = s.ConnectClose()
}

// await runs op until it returns or ctx ends. After an error the caller closes s,
// which ends op too.
func await[T any](ctx context.Context, s *session, op func(*session) (T, error)) (T, error) {
	type outcome struct {
		result T
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		result, err := op(s)
		done <- outcome{result, err}
	}()
	select {
	case o := <-done:
		return o.result, o.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}
