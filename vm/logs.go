package vm

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// logDir is the one place where SELinux lets libvirt write a domain's logs.
const logDir = "/var/log/libvirt/qemu"

// SerialLog is the file on the hypervisor that keeps a domain's console output, across its restarts.
func SerialLog(domainName string) string {
	return logDir + "/" + domainName + "-serial.log"
}

// removeLogs removes a domain's serial and QEMU logs, with their rotated copies.
// A user who reaches libvirt through its group may not, and is not stopped by that.
func (s *session) removeLogs(domainName string) error {
	if !s.local {
		return nil
	}
	ours := regexp.MustCompile(`^` + regexp.QuoteMeta(domainName) + `(-serial)?\.log([.-]\d+(\.gz)?)?$`)
	entries, err := os.ReadDir(logDir)
	if err != nil && !isMissingOrDenied(err) {
		return err
	}
	for _, entry := range entries {
		if !ours.MatchString(entry.Name()) {
			continue
		}
		if err := os.Remove(filepath.Join(logDir, entry.Name())); err != nil && !isMissingOrDenied(err) {
			return err
		}
	}
	return nil
}

// removeLeftoverLogs is for a domain that was removed by other means. Its serial
// log shows that it was upikit's.
func (s *session) removeLeftoverLogs(domainName string) error {
	if _, err := os.Lstat(SerialLog(domainName)); isMissingOrDenied(err) {
		return nil
	}
	return s.removeLogs(domainName)
}

func isMissingOrDenied(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}
