package lb

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// idleWaiter waits in Go's poller until a descriptor is readable. Go's poller would wake a thread for every event of a
// descriptor that it watches directly. It therefore watches an epoll instance that reports only one event for each wait.
type idleWaiter struct {
	watched int
	epoll   *os.File
	raw     syscall.RawConn
}

func newIdleWaiter(watched int) (*idleWaiter, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	addErr := unix.EpollCtl(fd, unix.EPOLL_CTL_ADD, watched, &unix.EpollEvent{Events: unix.EPOLLONESHOT})
	// Go's poller watches only a file that does not block.
	modeErr := unix.SetNonblock(fd, true)
	w := &idleWaiter{watched: watched, epoll: os.NewFile(uintptr(fd), "epoll")}
	w.raw, err = w.epoll.SyscallConn()
	// Setting a deadline fails if Go's poller could not add the file.
	if err := errors.Join(addErr, modeErr, err, w.epoll.SetReadDeadline(time.Time{})); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

// wait returns when the descriptor is readable or the deadline has passed. It may also return earlier.
func (w *idleWaiter) wait(deadline time.Time) {
	_ = w.epoll.SetReadDeadline(deadline)
	_ = w.raw.Read(func(fd uintptr) (done bool) {
		events := []unix.EpollEvent{{Events: unix.EPOLLIN | unix.EPOLLONESHOT}}
		if unix.EpollCtl(int(fd), unix.EPOLL_CTL_MOD, w.watched, &events[0]) != nil {
			return true
		}
		n, _ := unix.EpollWait(int(fd), events, 0)
		return n != 0
	})
}

func (w *idleWaiter) close() { w.epoll.Close() }
