package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"github.com/upikit/upikit/internal/accept"
	"github.com/upikit/upikit/report"
)

// Handler is the process as its socket shows it.
type Handler struct {
	Observe func() Observations
	Reload  func() error
	// Stop begins the shutdown and does not wait for it.
	Stop func()
}

// Endpoint is the process's end of a Dir. It holds open all that it needs, so it works on after root is dropped.
type Endpoint struct {
	dir    Dir
	lock   *os.File
	socket *net.UnixListener
	shared *os.Root
	log    *os.File
}

// Acquire takes the directory for this process.
func (d Dir) Acquire() (*Endpoint, error) {
	if err := d.create(); err != nil {
		return nil, err
	}
	lock, err := d.lock()
	if err != nil {
		return nil, err
	}
	e := &Endpoint{dir: d, lock: lock}
	if err := e.open(); err != nil {
		e.Close()
		return nil, fmt.Errorf("open %s: %w", d, err)
	}
	return e, nil
}

func (e *Endpoint) open() (err error) {
	if e.shared, err = os.OpenRoot(e.dir.path(sharedName)); err != nil {
		return err
	}
	if e.log, err = e.dir.openLog(); err != nil {
		return err
	}
	if err := os.Remove(e.dir.path(socketName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	dir, err := os.Open(e.dir.path())
	if err != nil {
		return err
	}
	defer dir.Close()
	if e.socket, err = net.ListenUnix("unix", socketAddress(dir)); err != nil {
		return err
	}
	// The address names a descriptor that will by then be something else.
	e.socket.SetUnlinkOnClose(false)
	return nil
}

// Close releases the directory.
func (e *Endpoint) Close() {
	if e.socket != nil {
		e.socket.Close()
	}
	if e.shared != nil {
		e.shared.Close()
	}
	e.log.Close()
	e.lock.Close()
}

// Config reads the stored config.
func (e *Endpoint) Config() (Config, error) {
	return e.dir.decodeConfig(e.shared.ReadFile(configName))
}

// Report reads the stored report.
func (e *Endpoint) Report() (Report, error) { return readReport(e.shared.FS()) }

// Open opens a published file.
func (e *Endpoint) Open(name string) (io.ReadSeekCloser, error) {
	return e.shared.Open(name)
}

// Serve answers on the socket, and keeps the log within its bound, until ctx ends.
func (e *Endpoint) Serve(ctx context.Context, handler Handler, log *slog.Logger) error {
	var trimming sync.WaitGroup
	defer trimming.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	trimming.Go(func() { boundLog(ctx, e.log) })
	return accept.Each(ctx, e.socket, log, handler.answer)
}

func (h Handler) answer(_ context.Context, conn net.Conn) {
	_ = conn.SetDeadline(time.Now().Add(callTimeout))
	var req request
	if json.NewDecoder(io.LimitReader(conn, 4096)).Decode(&req) != nil {
		return
	}
	var resp response
	switch req.Operation {
	case opObserve:
		resp.Observations = h.Observe()
	case opReload:
		if err := h.Reload(); err != nil {
			resp.Error = report.Classify(err, report.KindHost)
		}
	case opStop:
		defer h.Stop()
	default:
		resp.Error = report.Errorf(report.KindHost, "the running services do not know the request %q", req.Operation).
			WithRemedy("Use the upikit that started them.")
	}
	_ = json.NewEncoder(conn).Encode(resp)
}
