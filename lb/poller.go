package lb

import (
	"encoding/binary"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const maxEvents = 128

// token identifies a socket in an event. The kernel reuses descriptors at once, so the serial number tells a socket from
// an earlier one whose event has not been handled yet.
type token struct{ fd, serial int32 }

// poller waits for events on many sockets, with epoll.
type poller struct {
	fd     int
	wakeup *os.File
	events [maxEvents]unix.EpollEvent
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
	if err := p.add(token{fd: int32(wakeup)}, unix.EPOLLIN); err != nil {
		p.close()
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

// wait returns the next events, or none after the timeout. The result is valid until the next call.
func (p *poller) wait(timeout time.Duration) ([]unix.EpollEvent, error) {
	// Round up, because epoll counts whole milliseconds.
	n, err := unix.EpollWait(p.fd, p.events[:], int(max(timeout, 0).Milliseconds())+1)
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
	p.wakeup.Close()
	unix.Close(p.fd)
}
