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

type exhausted struct {
	net.Listener
	failures int
}

func (e *exhausted) Accept() (net.Conn, error) {
	if e.failures--; e.failures >= 0 {
		return nil, syscall.EMFILE
	}
	return e.Listener.Accept()
}

func TestEachOutlastsErrorsAndEndsItsConnections(t *testing.T) {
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
	err = Each(ctx, &exhausted{listener, 3}, slog.New(slog.DiscardHandler), func(_ context.Context, conn net.Conn) {
		cancel()
		_, _ = io.Copy(io.Discard, conn)
		handled = true
	})
	if err != nil || !handled {
		t.Errorf("handled %t, error %v", handled, err)
	}
}
