package host

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// DomainStatusDir is where libvirt keeps a status file for each running domain, even while the daemon is stopped.
const DomainStatusDir = "/run/libvirt/qemu"

// MayRunDomainOf reports whether a domain with the cluster's id may be running. It reads the status files in dir,
// and does not connect to libvirt. It returns true if it cannot read them.
func MayRunDomainOf(dir, clusterID string) bool {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".xml" {
			continue
		}
		status, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if errors.Is(err, fs.ErrNotExist) {
			continue // The domain has just stopped.
		}
		if err != nil || bytes.Contains(status, []byte(clusterID)) {
			return true
		}
	}
	return false
}

// BootTime returns when this host booted, or the zero time if that is unknown.
func BootTime() time.Time {
	var uptime unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime); err != nil {
		return time.Time{}
	}
	return time.Now().Add(-time.Duration(uptime.Nano()))
}
