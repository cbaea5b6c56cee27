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
	// local says that the daemon's files are this host's.
	local bool
	// notReusable says that it must not be used for another operation.
	notReusable bool
}

func (s *session) close() { _ = s.conn.Close() }

// disconnect says goodbye before it closes, or libvirt would log an I/O error.
func (s *session) disconnect() {
	defer s.close()
	defer time.AfterFunc(time.Second, s.close).Stop()
	_ = s.ConnectClose()
}

// runWithTimeout runs op until it returns, ctx ends, or libvirt has been silent for the limit.
// After an error the caller closes s, which ends op too.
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
			return none, fmt.Errorf("libvirt has not answered: %w", ctx.Err())
		case <-time.After(limit - s.conn.idleTime()):
		}
	}
	return none, notResponding(limit)
}
