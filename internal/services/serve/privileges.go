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

// nobody is the user and group that own nothing, on every distribution.
const nobody = 65534

// dropRoot gives up root, and with it every capability, on all threads and for good.
func dropRoot(log *slog.Logger) error {
	if os.Geteuid() != 0 {
		return nil
	}
	if rootIsTheOnlyUser() {
		log.Info("staying root of this user namespace, which has no other user")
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
		return report.Errorf(report.KindHost, "give up root: %w", err).
			WithRemedy("Let the process change its user and group (CAP_SETUID and CAP_SETGID).")
	}
	return nil
}

// rootIsTheOnlyUser recognises a user namespace like that of `unshare -r`.
func rootIsTheOnlyUser() bool {
	data, _ := os.ReadFile("/proc/self/uid_map")
	mapping := strings.Fields(string(data))
	return len(mapping) == 3 && mapping[2] == "1"
}
