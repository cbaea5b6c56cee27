package accept

import (
	"log/slog"
	"time"
)

const logInterval = time.Minute

// Warnings logs the problems of one listener, at most once per minute. Only one goroutine may use it.
type Warnings struct {
	log    *slog.Logger
	logged time.Time
}

// NewWarnings returns Warnings that write to log.
func NewWarnings(log *slog.Logger) *Warnings { return &Warnings{log: log} }

// Dropped reports that a connection was closed because of ShouldDrop.
func (w *Warnings) Dropped(open int64) {
	w.warn("running out of file descriptors; rejecting new connections", "open", open)
}

// Failed reports that a connection could not be accepted.
func (w *Warnings) Failed(err error) {
	w.warn("cannot accept connections; retrying", "error", err)
}

func (w *Warnings) warn(message string, args ...any) {
	if time.Since(w.logged) > logInterval {
		w.logged = time.Now()
		w.log.Warn(message, args...)
	}
}
