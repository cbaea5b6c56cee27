package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/upikit/upikit/report"
)

// callTimeout bounds one exchange, at both ends.
const callTimeout = 15 * time.Second

// ErrNotRunning is wrapped by the errors of Observe and Reload when no process holds the lock.
var ErrNotRunning = errors.New("the cluster's services are not running")

type operation string

const (
	opObserve operation = "observe"
	opReload  operation = "reload"
	opStop    operation = "stop"
)

// A connection carries one request and one response, as JSON.
type request struct {
	Operation operation `json:"operation"`
}

type response struct {
	Error        *report.Error `json:"error,omitempty"`
	Observations Observations  `json:"observations,omitzero"`
}

// Observe asks the process what it has seen.
func (d Dir) Observe(ctx context.Context) (Observations, error) {
	return d.call(ctx, opObserve)
}

// Reload returns once the written config is in force. After an error the old one still is.
func (d Dir) Reload(ctx context.Context) error {
	_, err := d.call(ctx, opReload)
	return err
}

func (d Dir) call(ctx context.Context, op operation) (Observations, error) {
	resp, err := d.exchange(ctx, op)
	switch {
	case err == nil && resp.Error != nil:
		return Observations{}, resp.Error
	case err == nil:
		return resp.Observations, nil
	case ctx.Err() != nil:
		return Observations{}, fmt.Errorf("ask the services to %s: %w", op, ctx.Err())
	case errors.Is(err, os.ErrPermission):
		return Observations{}, report.Errorf(report.KindHost, "ask the services to %s: %w", op, err).WithRemedy("Run the command with sudo.")
	case !d.Running():
		return Observations{}, report.Errorf(report.KindHost, "%w", ErrNotRunning).WithRemedy("Run `upikit up`, which starts them.")
	default:
		return Observations{}, report.Errorf(report.KindHost, "the services do not answer: %w", err).WithRemedy("See %s.", d.LogPath())
	}
}

func (d Dir) exchange(ctx context.Context, op operation) (response, error) {
	var resp response
	conn, err := d.dial()
	if err != nil {
		return resp, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(callTimeout))
	if err := json.NewEncoder(conn).Encode(request{op}); err != nil {
		return resp, err
	}
	err = json.NewDecoder(conn).Decode(&resp)
	return resp, err
}

func (d Dir) dial() (*net.UnixConn, error) {
	dir, err := os.Open(d.path())
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return net.DialUnix("unix", nil, socketAddress(dir))
}

// socketAddress goes through the open directory, since a socket's path is limited to 108 bytes.
func socketAddress(dir *os.File) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), socketName)}
}
