package accept

import (
	"context"
	"io"
	"log/slog"
	"net"
	"syscall"
	"testing"

	"go.uber.org/goleak"
)

type failingListener struct {
	net.Listener
	failures int
}

func (l *failingListener) Accept() (net.Conn, error) {
	l.failures--
	if l.failures >= 0 {
		return nil, syscall.EMFILE
	}
	return l.Listener.Accept()
}

func TestEachRetriesAfterErrorsAndClosesItsConnections(t *testing.T) {
	defer goleak.VerifyNone(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	handled := false
	err = Each(ctx, &failingListener{listener, 3}, slog.New(slog.DiscardHandler), func(_ context.Context, conn net.Conn) {
		cancel()
		_, _ = io.Copy(io.Discard, conn)
		handled = true
	})
	if err != nil || !handled {
		t.Errorf("handled %t, error %v", handled, err)
	}
}
