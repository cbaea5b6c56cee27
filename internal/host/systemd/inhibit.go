package systemd

import (
	"context"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/godbus/dbus/v5"
)

const inhibitTimeout = 10 * time.Second

// InhibitSleep asks logind to keep the host awake until the result is closed or this process exits for any reason.
func InhibitSleep(ctx context.Context, why string) (io.Closer, error) {
	ctx, cancel := context.WithTimeout(ctx, inhibitTimeout)
	defer cancel()
	bus, err := dbus.ConnectSystemBus(dbus.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	defer bus.Close()
	var lock dbus.UnixFD
	err = bus.Object("org.freedesktop.login1", "/org/freedesktop/login1").
		CallWithContext(ctx, "org.freedesktop.login1.Manager.Inhibit", 0, "sleep:idle", "upikit", why, "block").Store(&lock)
	if err != nil {
		return nil, err
	}
	// A child process that outlives the command must not keep the lock.
	syscall.CloseOnExec(int(lock))
	return os.NewFile(uintptr(lock), "inhibitor"), nil
}
