package control

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/upikit/upikit/report"
)

// Running reports whether a process holds the directory's lock.
func (d Dir) Running() bool {
	file, err := os.Open(d.path(lockName))
	if err != nil {
		return false
	}
	defer file.Close()
	// Unlike flock, an OFD lock can be tested without taking it, so this check never makes a concurrent start
	// fail.
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK
}

// lock takes the lock, which lasts until the file is closed.
func (d Dir) lock() (*os.File, error) {
	file, err := os.OpenFile(d.path(lockName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); err != nil {
		file.Close()
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
			return nil, report.Errorf(report.KindBusy, "another process is already running the services for %s", d).
				WithRemedy("Run `upikit status` to see what it is doing.")
		}
		return nil, fmt.Errorf("lock %s: %w", file.Name(), err)
	}
	return file, nil
}
