package serve

import (
	"errors"
	"log/slog"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/upikit/upikit/report"
)

// nobody is the ID of the unprivileged user and group that own no files, on every distribution.
const nobody = 65534

// dropRoot permanently drops root privileges and all capabilities, on all threads.
func dropRoot(log *slog.Logger) error {
	if os.Geteuid() != 0 {
		return nil
	}
	if rootIsTheOnlyUser() {
		log.Info("not dropping root privileges: root is the only user in this user namespace")
		return nil
	}
	err := errors.Join(
		os.Chdir("/"), // A long-lived process must not keep a mount busy.
		syscall.Setgroups(nil),
		syscall.Setgid(nobody),
		syscall.Setuid(nobody),
		// Other processes of that user must not reach its memory or open files through /proc.
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0),
	)
	if err != nil {
		return report.Errorf(report.KindHost, "drop root privileges: %w", err).
			WithRemedy("Grant the process CAP_SETUID and CAP_SETGID, so that it can change its user and group.")
	}
	return nil
}

// rootIsTheOnlyUser reports whether the process is in a user namespace with a single user, as `unshare -r`
// creates.
func rootIsTheOnlyUser() bool {
	data, _ := os.ReadFile("/proc/self/uid_map")
	mapping := strings.Fields(string(data))
	return len(mapping) == 3 && mapping[2] == "1"
}
