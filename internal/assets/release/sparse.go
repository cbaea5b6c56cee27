package release

import (
	"bytes"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

const (
	sparseBlockSize = 64 << 10
	// writeBackSize is small, so that the decompressor's pipe does not fill up while one writeback is started.
	writeBackSize = 2 << 20
)

// secondCopy is an optional file that receives an image while it is decompressed into the cache. A failure to write it
// does not stop the download.
type secondCopy struct {
	file *os.File
	// intact is true if the file has received everything that the last attempt to decompress has produced.
	intact bool
}

// do applies a change to the file, unless an earlier one has failed.
func (c *secondCopy) do(change func(*os.File) error) {
	if c.intact && change(c.file) != nil {
		c.intact = false
		// The cache may need the space.
		_ = c.file.Truncate(0)
	}
}

// copySparse copies r to an empty file and to the second copy, and leaves a hole for each block of zeros.
func copySparse(file *os.File, second *secondCopy, r io.Reader) (size int64, err error) {
	second.intact = second.file != nil && second.file.Truncate(0) == nil
	block := make([]byte, sparseBlockSize)
	zeros := make([]byte, sparseBlockSize)
	for {
		n, readErr := io.ReadFull(r, block)
		atEnd := errors.Is(readErr, io.EOF) || errors.Is(readErr, io.ErrUnexpectedEOF)
		if readErr != nil && !atEnd {
			return 0, readErr
		}
		end := size + int64(n)
		store := func(file *os.File) error {
			if !bytes.Equal(block[:n], zeros[:n]) {
				if _, err := file.WriteAt(block[:n], size); err != nil {
					return err
				}
			}
			if atEnd {
				return file.Truncate(end)
			}
			if end%writeBackSize == 0 {
				// Start writing to disk now, so that the final sync is quick.
				_ = unix.SyncFileRange(int(file.Fd()), end-writeBackSize, writeBackSize, unix.SYNC_FILE_RANGE_WRITE)
			}
			return nil
		}
		second.do(store)
		if err := store(file); err != nil || atEnd {
			return end, err
		}
		size = end
	}
}
