// Package gather builds the archive for a public bug report. It holds only what its
// list of sources names, and every byte of that passes through the redactor.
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

// gracePeriod is for a source to hand over what it has once its time is up.
const gracePeriod = 2 * time.Second

// Source is one file of the archive.
type Source struct {
	Name string
	// Read may return a part beside its error.
	Read func(context.Context) ([]byte, error)
}

// Archive asks every source at once, until ctx ends at the latest, and returns a tar.gz of
// the answers beneath the directory dir. A source that fails is only a line in the index.
func Archive(ctx context.Context, dir string, sources []Source, redactor *secrets.Redactor) ([]byte, []report.BundleItem, error) {
	items, contents := make([]report.BundleItem, len(sources)), make([][]byte, len(sources))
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

// readWithDeadline abandons a source that hangs, as a file on a dead disk does.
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
		return nil, errors.New("no answer in time")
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
	for _, item := range items {
		switch {
		case item.Problem == "":
			gathered = fmt.Appendf(gathered, "  %s (%d bytes)\n", item.Name, item.Bytes)
		case item.Bytes > 0:
			gathered = fmt.Appendf(gathered, "  %s (%d bytes, incomplete: %s)\n", item.Name, item.Bytes, item.Problem)
		default:
			missing = fmt.Appendf(missing, "  %s: %s\n", item.Name, item.Problem)
		}
	}
	text := fmt.Appendf(nil, "upikit bundle, format 1, made %s\nSecrets read %s. A long log keeps its end.\n\nGathered:\n%s",
		time.Now().UTC().Format(time.RFC3339), secrets.Mark, gathered)
	if missing != nil {
		text = fmt.Appendf(text, "\nNot gathered:\n%s", missing)
	}
	return text
}
