package control

import (
	"bytes"
	"context"
	"io"
	"os"
	"time"
)

const (
	logLimit = 1 << 20
	logKept  = logLimit / 4
)

// openLog opens the log in append mode, so that every writer continues at the new end after a truncation.
func (d Dir) openLog() (*os.File, error) {
	return os.OpenFile(d.LogPath(), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
}

// limitLogSize truncates the log to its last lines whenever it exceeds the limit. It rewrites the file in place,
// because the process cannot create a new file after it drops root.
func limitLogSize(ctx context.Context, log *os.File) {
	for {
		if info, err := log.Stat(); err == nil && info.Size() > logLimit {
			if kept := tail(log, 0, logKept); log.Truncate(0) == nil {
				_, _ = log.Write(kept)
			}
		}
		if pause(ctx, 5*time.Second) != nil {
			return
		}
	}
}

// tail returns the whole lines among the last limit bytes after the offset.
func tail(log *os.File, offset, limit int64) []byte {
	info, err := log.Stat()
	if err != nil {
		return nil
	}
	start := max(offset, info.Size()-limit)
	data, _ := io.ReadAll(io.NewSectionReader(log, start, limit))
	if start > offset {
		data = data[bytes.IndexByte(data, '\n')+1:]
	}
	return data
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
