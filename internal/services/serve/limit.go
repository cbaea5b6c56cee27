package serve

import (
	"log/slog"

	"golang.org/x/sys/unix"
)

// wantedDescriptors is enough for over 20,000 load-balanced connections, which use two descriptors each.
const wantedDescriptors = 1 << 16

// raiseDescriptorLimit raises a low hard limit on open files, which only root may do. The Go runtime has already
// raised the soft limit to the hard limit.
func raiseDescriptorLimit(log *slog.Logger) {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil || limit.Max >= wantedDescriptors {
		return
	}
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: wantedDescriptors, Max: wantedDescriptors}); err != nil {
		log.Info("cannot raise the limit on open files", "limit", limit.Max, "error", err)
	}
}
