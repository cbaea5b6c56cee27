package observe

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/diagnose"
	"github.com/upikit/upikit/internal/text/textfile"
)

const (
	// lineLimit is how much of a line is looked at at once. A longer one is taken in pieces.
	lineLimit = 64 << 10
	// maxDepth allows a gzipped journal in a gzipped bundle, with room to spare.
	maxDepth = 5
)

// errNotText is wrapped by the error for a file that holds no log.
var errNotText = errors.New("it is not text")

// ReadSaved streams a saved log, or each log of a tar archive, gzipped or not. What was
// read before a failure is still passed on.
func ReadSaved(ctx context.Context, name string, r io.Reader, each func(name string, log *diagnose.Log)) error {
	return readSaved(name, contextReader{ctx, r}, each, 0)
}

func readSaved(name string, r io.Reader, each func(string, *diagnose.Log), depth int) error {
	in := bufio.NewReaderSize(r, lineLimit)
	head, unread := in.Peek(512)
	switch {
	case depth > maxDepth:
		return errNotText
	case len(head) == 0 && !errors.Is(unread, io.EOF):
		return unread
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return err
		}
		return readSaved(name, unzipped, each, depth+1)
	case len(head) == 512 && bytes.HasPrefix(head[257:], []byte("ustar")):
		return readArchive(tar.NewReader(in), each, depth+1)
	}
	if err := refuseBinary(head); err != nil {
		return err
	}
	log := diagnose.NewLog()
	err := addLines(log, textfile.NewReader(in), time.Time{})
	each(name, log)
	if err == nil && unread != nil && !errors.Is(unread, io.EOF) {
		return unread
	}
	return err
}

func readArchive(archive *tar.Reader, each func(string, *diagnose.Log), depth int) error {
	for {
		member, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		// A bundle also has scripts and manifests, which quote errors without having met them.
		if member.Typeflag != tar.TypeReg || !isLogName(member.Name) {
			continue
		}
		if err := readSaved(member.Name, archive, each, depth); err != nil && !errors.Is(err, errNotText) {
			return err
		}
	}
}

func isLogName(name string) bool {
	return strings.Contains(name, ".log") || strings.HasSuffix(name, ".txt") || strings.HasSuffix(name, ".gz")
}

// refuseBinary returns an error for a file that starts like a well-known binary format.
func refuseBinary(head []byte) error {
	for magic, format := range map[string]string{
		"\xfd7zXZ": "xz", "\x28\xb5\x2f\xfd": "zstd", "BZh9": "bzip2", "PK\x03\x04": "zip", "LPKSHHRH": "a binary journal", "\x7fELF": "a program", "\x89PNG": "a picture", "\xff\xd8\xff": "a picture",
	} {
		if bytes.HasPrefix(head, []byte(magic)) {
			return fmt.Errorf("%w but %s", errNotText, format)
		}
	}
	return nil
}

// addLines adds each line to the log, in bounded memory.
func addLines(log *diagnose.Log, r io.Reader, host time.Time) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, 2*lineLimit)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if len(data) >= lineLimit && bytes.IndexByte(data, '\n') < 0 {
			return len(data), data, nil
		}
		return bufio.ScanLines(data, atEOF)
	})
	for lines.Scan() {
		log.Add(lines.Text(), host)
	}
	return lines.Err()
}

// contextReader ends a long read once the command is interrupted.
type contextReader struct {
	ctx context.Context
	io.Reader
}

func (s contextReader) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.Reader.Read(p)
}
