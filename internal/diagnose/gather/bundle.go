// Package gather builds the archive for a public bug report. The archive contains only
// the listed sources, and all of their content passes through the redactor.
package gather

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/upikit/upikit/internal/secrets"
	"github.com/upikit/upikit/internal/text/logtext"
	"github.com/upikit/upikit/report"
)

// gracePeriod is how long a source has to return its partial data after the deadline.
const gracePeriod = 2 * time.Second

// Source is one file of the archive.
type Source struct {
	Name string
	// Read may return partial data together with an error.
	Read func(context.Context) ([]byte, error)
}

// Archive reads all sources in parallel until ctx ends, and returns a tar.gz with the results
// in the directory dir. A source that fails is listed in the index and does not cause an error.
func Archive(ctx context.Context, dir string, sources []Source, redactor *secrets.Redactor) ([]byte, []report.BundleItem, error) {
	items := make([]report.BundleItem, len(sources))
	contents := make([][]byte, len(sources))
	var reading sync.WaitGroup
	for i, source := range sources {
		reading.Go(func() {
			data, err := source.readWithDeadline(ctx)
			contents[i] = logtext.Clean(redactor, data)
			items[i] = report.BundleItem{Name: source.Name, Bytes: len(contents[i])}
			if err != nil {
				items[i].Problem = strings.Join(strings.Fields(string(logtext.Clean(redactor, []byte(err.Error())))), " ")
			}
		})
	}
	reading.Wait()

	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	err := addFile(archive, dir+"/index.txt", index(items))
	for i, item := range items {
		if item.Problem == "" || item.Bytes > 0 {
			err = errors.Join(err, addFile(archive, dir+"/"+item.Name, contents[i]))
		}
	}
	err = errors.Join(err, archive.Close(), zipped.Close())
	return packed.Bytes(), items, err
}

// readWithDeadline reads the source. It gives up on a source that hangs, such as a file on a failed disk.
func (s Source) readWithDeadline(ctx context.Context) ([]byte, error) {
	type answer struct {
		data []byte
		err  error
	}
	answered := make(chan answer, 1)
	go func() {
		data, err := s.Read(ctx)
		answered <- answer{data, err}
	}()
	select {
	case a := <-answered:
		return a.data, a.err
	case <-ctx.Done():
	}
	select {
	case a := <-answered:
		return a.data, a.err
	case <-time.After(gracePeriod):
		return nil, errors.New("timed out")
	}
}

func addFile(archive *tar.Writer, name string, data []byte) error {
	err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(data)), ModTime: time.Now().Truncate(time.Second)})
	if err == nil {
		_, err = archive.Write(data)
	}
	return err
}

func index(items []report.BundleItem) []byte {
	var gathered, missing []byte
	problems := 0
	for _, item := range items {
		if item.Problem != "" {
			problems++
		}
		switch {
		case item.Problem == "":
			gathered = fmt.Appendf(gathered, "  %s (%d bytes)\n", item.Name, item.Bytes)
		case item.Bytes > 0:
			gathered = fmt.Appendf(gathered, "  %s (%d bytes, incomplete: %s)\n", item.Name, item.Bytes, item.Problem)
		default:
			missing = fmt.Appendf(missing, "  %s: %s\n", item.Name, item.Problem)
		}
	}
	text := fmt.Appendf(nil, "upikit bundle, format 1, created %s\n", time.Now().UTC().Format(time.RFC3339))
	text = fmt.Appendf(text, "Secrets are replaced with %s. For long logs, only the end is included.\n", secrets.Mark)
	if problems == 1 {
		text = fmt.Appendf(text, "1 of %d files is missing or incomplete.\n", len(items))
	} else if problems > 1 {
		text = fmt.Appendf(text, "%d of %d files are missing or incomplete.\n", problems, len(items))
	}
	text = fmt.Appendf(text, "\nIncluded files:\n%s", gathered)
	if missing != nil {
		text = fmt.Appendf(text, "\nMissing files:\n%s", missing)
	}
	return text
}
