package vm

import (
	"context"
	"fmt"
	"time"

	"github.com/digitalocean/go-libvirt"
)

// session is one connection, used by one operation at a time.
type session struct {
	*libvirt.Libvirt
	conn *timedConn
	// local is set if the daemon's files are on this host.
	local bool
	// notReusable is set if the session must not be used for another operation.
	notReusable bool
}

func (s *session) close() { _ = s.conn.Close() }

// disconnect ends the libvirt session and then closes the connection. If it only closed the connection, libvirt would
// log an I/O error.
func (s *session) disconnect() {
	defer s.close()
	defer time.AfterFunc(time.Second, s.close).Stop()
	_ = s.ConnectClose()
}

// runWithTimeout runs op until it returns, ctx ends, or the connection has been idle for limit. After an error the
// caller must close s, which also ends op.
func runWithTimeout[T any](ctx context.Context, s *session, limit time.Duration, op func(*session) (T, error)) (T, error) {
	type outcome struct {
		result T
		err    error
	}
	done := make(chan outcome, 1)
	s.conn.touch()
	go func() {
		result, err := op(s)
		done <- outcome{result, err}
	}()
	var none T
	for s.conn.idleTime() < limit {
		select {
		case o := <-done:
			return o.result, o.err
		case <-ctx.Done():
			return none, fmt.Errorf("no response from libvirt: %w", ctx.Err())
		case <-time.After(limit - s.conn.idleTime()):
		}
	}
	return none, notResponding(limit)
}
