package control

import (
	"context"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/upikit/upikit/report"
)

const (
	// stopGrace is how long the process has to end by itself before it is killed.
	stopGrace   = 5 * time.Second
	stopTimeout = 30 * time.Second
)

// Stop returns once the process and its veth are gone. It is fine if they already are.
func (d Dir) Stop(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, stopTimeout,
		report.Errorf(report.KindHost, "they still run after %s", stopTimeout).
			WithRemedy("End the process that `fuser %s` names.", d.path(lockName)))
	defer cancel()
	for d.Running() {
		d.end(ctx)
		if d.Running() && pause(ctx, pollInterval) != nil {
			return fmt.Errorf("stop the services: %w", context.Cause(ctx))
		}
	}
	// Without a readable config the veth has no known name, and goes with its namespace a little later.
	if cfg, err := d.Config(); err == nil {
		return cfg.RemoveLink()
	}
	return nil
}

// end asks the process to stop, and kills it if it does not.
func (d Dir) end(ctx context.Context) {
	pidfd, known := d.openProcess()
	grace, cancel := context.WithTimeout(ctx, stopGrace)
	defer cancel()
	_, _ = d.exchange(grace, opStop)
	if !known {
		return
	}
	defer unix.Close(pidfd)
	if !awaitExit(grace, pidfd) && ctx.Err() == nil {
		_ = unix.PidfdSendSignal(pidfd, unix.SIGKILL, nil, 0)
		awaitExit(ctx, pidfd)
	}
}

// openProcess returns a descriptor of the other process that listens on the socket.
func (d Dir) openProcess() (pidfd int, ok bool) {
	pid := d.listenerPID()
	if pid == 0 || pid == os.Getpid() {
		return 0, false
	}
	pidfd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return 0, false
	}
	// If it still listens, its number had not passed to another process.
	if d.listenerPID() != pid {
		unix.Close(pidfd)
		return 0, false
	}
	return pidfd, true
}

// listenerPID asks the kernel, which answers even for a frozen process. It is 0 if unknown.
func (d Dir) listenerPID() (pid int) {
	conn, err := d.dial()
	if err != nil {
		return 0
	}
	defer conn.Close()
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0
	}
	_ = raw.Control(func(fd uintptr) {
		if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
			pid = int(peer.Pid)
		}
	})
	return pid
}

func awaitExit(ctx context.Context, pidfd int) bool {
	for ctx.Err() == nil {
		if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, 50); n > 0 {
			return true
		}
	}
	return false
}
