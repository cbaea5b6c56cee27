package logtext

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
	"time"

	"github.com/upikit/upikit/internal/secrets"
)

const pollInterval = 200 * time.Millisecond

// View says how much of a log to show.
type View struct {
	// Tail is a number of lines from the end, or negative for all.
	Tail   int
	Follow bool
}

// Show passes each cleaned line of a log to emit, starting with the rotated copies.
// With view.Follow it continues until ctx is done.
func Show(ctx context.Context, path string, view View, redactor *secrets.Redactor, emit func(line string) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// Lines before the tail are cleaned too, because a private key can be recognised only by its first line.
	var last []string
	buffering := view.Tail >= 0
	w := NewWriter(redactor, func(line string) error {
		if !buffering {
			return emit(line)
		}
		last = append(last, line)
		last = last[max(0, len(last)-view.Tail):]
		return nil
	})
	if err := copyRotated(w, path); err != nil {
		return err
	}
	_, err = io.Copy(w, file)
	if err == nil && !view.Follow {
		err = w.Flush()
	}
	buffering = false
	for i := 0; i < len(last) && err == nil; i++ {
		err = emit(last[i])
	}
	if err != nil || !view.Follow {
		return err
	}
	return follow(ctx, w, path, file)
}

// copyRotated copies the files that virtlogd has rotated, oldest first. The newest is path.0.
func copyRotated(w io.Writer, path string) error {
	for number := 9; number >= 0; number-- {
		data, err := os.ReadFile(path + "." + strconv.Itoa(number))
		if err == nil {
			_, err = w.Write(data)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// follow copies new data to w until ctx is done. It reopens the file after a rotation or a truncation.
func follow(ctx context.Context, w io.Writer, path string, file *os.File) error {
	defer func() { _ = file.Close() }()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
		// Check before reading, so that data written just before a rotation is not lost.
		stale := rotatedOrTruncated(path, file)
		if _, err := io.Copy(w, file); err != nil {
			return err
		}
		if stale {
			if next, err := os.Open(path); err == nil {
				_ = file.Close()
				file = next
			}
		}
	}
}

func rotatedOrTruncated(path string, file *os.File) bool {
	named, namedErr := os.Stat(path)
	open, openErr := file.Stat()
	offset, seekErr := file.Seek(0, io.SeekCurrent)
	return errors.Join(namedErr, openErr, seekErr) == nil && (!os.SameFile(named, open) || named.Size() < offset)
}

// ReadTail returns the complete lines in the last limit bytes of a log and its rotated copies. It does not clean them.
func ReadTail(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var data bytes.Buffer
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil && size <= int64(limit) {
		err = copyRotated(&data, path)
	}
	if err == nil {
		_, err = data.ReadFrom(io.NewSectionReader(file, max(0, size-int64(limit)-1), int64(limit)+1))
	}
	if data.Len() <= limit {
		return data.Bytes(), err
	}
	_, whole, _ := bytes.Cut(data.Bytes()[data.Len()-limit-1:], []byte("\n"))
	return whole, err
}
