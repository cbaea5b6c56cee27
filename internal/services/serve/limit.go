package serve

import (
	"log/slog"

	"golang.org/x/sys/unix"
)

// wantedDescriptors is room for over 20,000 balanced connections, which take two each.
const wantedDescriptors = 1 << 16

// raiseDescriptorLimit lifts a low hard limit, which only root may do. Go has already raised the soft one to it.
func raiseDescriptorLimit(log *slog.Logger) {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil || limit.Max >= wantedDescriptors {
		return
	}
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: wantedDescriptors, Max: wantedDescriptors}); err != nil {
		log.Info("cannot raise the limit on open files", "limit", limit.Max, "error", err)
	}
}
