package lb

import (
	"encoding/binary"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxEvents = 128
	// The poller expects another short wait after busyAfter of them in a row. A single request causes fewer.
	shortWait = time.Millisecond
	busyAfter = 16
)

// token identifies a socket in an event. The kernel reuses descriptors at once, so the serial number tells a socket from
// an earlier one whose event has not been handled yet.
type token struct{ fd, serial int32 }

// poller waits for events on many sockets, with epoll.
type poller struct {
	fd     int
	wakeup *os.File
	idle   *idleWaiter
	// shortWaits is the number of short waits since the last long one.
	shortWaits uint64
	events     [maxEvents]unix.EpollEvent
}

func newPoller() (*poller, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	wakeup, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		unix.Close(fd)
		return nil, os.NewSyscallError("eventfd", err)
	}
	p := &poller{fd: fd, wakeup: os.NewFile(uintptr(wakeup), "eventfd")}
	err = p.add(token{fd: int32(wakeup)}, unix.EPOLLIN)
	if err == nil {
		p.idle, err = newIdleWaiter(fd)
	}
	if err != nil {
		p.wakeup.Close()
		unix.Close(fd)
		return nil, err
	}
	return p, nil
}

// add starts to watch a socket. Closing the socket removes it.
func (p *poller) add(socket token, events uint32) error {
	return p.control(unix.EPOLL_CTL_ADD, socket, events)
}

// change replaces the events that the poller reports for a socket.
func (p *poller) change(socket token, events uint32) error {
	return p.control(unix.EPOLL_CTL_MOD, socket, events)
}

func (p *poller) control(operation int, socket token, events uint32) error {
	event := unix.EpollEvent{Events: events, Fd: socket.fd, Pad: socket.serial}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(p.fd, operation, int(socket.fd), &event))
}

// wait returns the next events, or none after the deadline. The result is valid until the next call.
//
// A short wait is cheapest inside the system call. A long one is cheapest in Go's poller, because the runtime keeps
// watching a thread that is in a system call.
func (p *poller) wait(deadline time.Time) ([]unix.EpollEvent, error) {
	began := time.Now()
	var timeout time.Duration
	if p.shortWaits >= busyAfter {
		timeout = shortWait
	}
	events, err := p.poll(timeout)
	if len(events) == 0 && err == nil {
		p.idle.wait(deadline)
		events, err = p.poll(0)
	}
	p.shortWaits++
	if time.Since(began) >= shortWait {
		p.shortWaits = 0
	}
	return events, err
}

func (p *poller) poll(timeout time.Duration) ([]unix.EpollEvent, error) {
	n, err := unix.EpollWait(p.fd, p.events[:], int(timeout.Milliseconds()))
	if errors.Is(err, unix.EINTR) {
		return nil, nil
	}
	if err != nil {
		return nil, os.NewSyscallError("epoll_wait", err)
	}
	return p.events[:n], nil
}

// interrupt makes wait return at once from now on. Any goroutine may call it, even after close.
func (p *poller) interrupt() {
	_, _ = p.wakeup.Write(binary.NativeEndian.AppendUint64(nil, 1))
}

func (p *poller) close() {
	p.idle.close()
	p.wakeup.Close()
	unix.Close(p.fd)
}
