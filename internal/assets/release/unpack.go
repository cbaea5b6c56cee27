package release

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/ulikunitz/xz"
	"golang.org/x/sys/unix"
)

// unpackImage decompresses an image on one goroutine, and hashes and writes it on another.
func unpackImage(ctx context.Context, packed io.Reader, target string, second *secondCopy, want string) (imageRecord, error) {
	file, err := os.OpenFile(target, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return imageRecord{}, err
	}
	defer file.Close()
	var found imageRecord
	hash := sha256.New()
	err = pipe(
		func(w io.Writer) error { return decompress(ctx, w, packed) },
		func(r io.Reader) (err error) {
			plain := bufio.NewReader(r)
			if magic, _ := plain.Peek(len(qcow2Magic)); string(magic) != qcow2Magic {
				return badContentf("the file is not a qcow2 image")
			}
			found.Size, err = copySparse(file, second, io.TeeReader(plain, hash))
			return err
		})
	if err != nil {
		return imageRecord{}, err
	}
	found.UncompressedSHA256 = hex.EncodeToString(hash.Sum(nil))
	if err := compareChecksum("uncompressed checksum", found.UncompressedSHA256, want); err != nil {
		return imageRecord{}, err
	}
	found.VirtualSize, err = inspectQCOW2(file, found.Size)
	return found, err
}

// decompress copies r to w, and decompresses xz and gzip. It detects the format from the first bytes, because a URL may
// not end in a file name.
func decompress(ctx context.Context, w io.Writer, r io.Reader) (err error) {
	packed := bufio.NewReaderSize(r, chunkSize)
	magic, _ := packed.Peek(6)
	var plain io.Reader = packed
	switch {
	case bytes.HasPrefix(magic, []byte("\xfd7zXZ\x00")):
		if program, err := exec.LookPath("xz"); err == nil {
			return runXZ(ctx, program, w, packed)
		}
		plain, err = xz.NewReader(packed)
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		plain, err = gzip.NewReader(packed)
	}
	if err == nil {
		_, err = copyUntilDone(ctx, w, plain)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return asBadContent(err)
}

// runXZ uses the xz program, which is several times faster than the library.
func runXZ(ctx context.Context, program string, w io.Writer, r io.Reader) error {
	var stderr strings.Builder
	stdout := &errorWriter{w: w}
	cmd := exec.CommandContext(ctx, program, "--decompress", "--stdout", "--threads=0")
	cmd.Env = append(os.Environ(), "XZ_OPT=", "XZ_DEFAULTS=")
	cmd.Stdin = r
	cmd.Stderr = &stderr
	err := runWithLargePipe(ctx, cmd, stdout)
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return nil
	case stdout.err != nil:
		return stdout.err
	case exited && exit.ExitCode() > 0:
		return badContentf("the file is damaged: %s", strings.TrimSpace(stderr.String()))
	}
	return fmt.Errorf("run xz: %w", err)
}

// runWithLargePipe runs a program and copies its output to w. The program can continue during a slow write, because its
// pipe holds much more than the default of 64 KiB.
func runWithLargePipe(ctx context.Context, cmd *exec.Cmd, w io.Writer) error {
	// A pipe from os.Pipe would wake Go's poller for every write.
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return os.NewSyscallError("pipe2", err)
	}
	output := os.NewFile(uintptr(ends[0]), "output")
	input := os.NewFile(uintptr(ends[1]), "input")
	var source io.Reader = output
	if _, err := unix.FcntlInt(output.Fd(), unix.F_SETPIPE_SZ, chunkSize); err == nil {
		source = batchingReader{output}
	}
	cmd.Stdout = input
	err := cmd.Start()
	input.Close()
	if err != nil {
		output.Close()
		return err
	}
	_, copyErr := copyUntilDone(ctx, w, source)
	// If the copy has failed, this stops the program.
	output.Close()
	return cmp.Or(cmd.Wait(), copyErr)
}

// batchingReader lets a large pipe fill for a moment after a short read. xz writes 8 KiB at a time, and waking the reader
// for each write slows both down.
type batchingReader struct{ pipe io.Reader }

func (b batchingReader) Read(p []byte) (int, error) {
	n, err := b.pipe.Read(p)
	if err == nil && n < chunkSize/4 {
		time.Sleep(2 * time.Millisecond)
	}
	return n, err
}
