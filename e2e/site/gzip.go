package main

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/errgroup"
)

const memberSize = 8 << 20

// sums are a file's SHA-256 digests in hex.
type sums struct {
	compressed, plain string
}

// writeGzip compresses what fill writes into a file, on every core. The file is a
// series of gzip members, which readers join into one stream.
func writeGzip(path string, fill func(io.Writer) error) (sums, error) {
	file, err := os.Create(path)
	if err != nil {
		return sums{}, err
	}
	compressed := sha256.New()
	plain := sha256.New()
	members := &memberWriter{out: io.MultiWriter(file, compressed), turn: make(chan struct{})}
	close(members.turn)
	members.group.SetLimit(runtime.GOMAXPROCS(0))
	buffer := bufio.NewWriterSize(members, memberSize)
	if err := errors.Join(fill(io.MultiWriter(buffer, plain)), buffer.Flush(), members.group.Wait(), file.Close()); err != nil {
		return sums{}, fmt.Errorf("write %s: %w", path, err)
	}
	return sums{hex.EncodeToString(compressed.Sum(nil)), hex.EncodeToString(plain.Sum(nil))}, nil
}

// memberWriter compresses each write into a gzip member in the background, and writes the members in order.
type memberWriter struct {
	out   io.Writer
	group errgroup.Group
	turn  chan struct{} // closed when the latest member has been written
}

func (m *memberWriter) Write(data []byte) (int, error) {
	data = bytes.Clone(data)
	turn := m.turn
	next := make(chan struct{})
	m.turn = next
	m.group.Go(func() error {
		defer close(next)
		member := bytes.NewBuffer(make([]byte, 0, len(data)/2))
		zip, _ := gzip.NewWriterLevel(member, gzip.BestSpeed) // only a bad level fails
		_, err := zip.Write(data)
		err = errors.Join(err, zip.Close())
		<-turn
		if err == nil {
			_, err = member.WriteTo(m.out)
		}
		return err
	})
	return len(data), nil
}
