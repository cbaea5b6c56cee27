package release

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/upikit/upikit/report"
)

func (s *Store) localImage(ctx context.Context, a Artifact, second *secondCopy) (Image, error) {
	const remedy = "Set `image` in lab.yaml to a readable CoreOS qcow2 image for QEMU. It can be uncompressed, .xz or .gz."
	path, err := filepath.Abs(strings.TrimPrefix(a.Location, "file://"))
	if err != nil {
		return Image{}, err
	}
	a.Location = path
	// Without O_NONBLOCK, opening a named pipe would hang.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return Image{}, report.Errorf(report.KindConfig, "%w", err).WithRemedy(remedy)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return Image{}, report.Errorf(report.KindConfig, "%s is not a regular file", path).WithRemedy(remedy)
	}
	image, err := s.cachedImage(ctx, fileKey(info), a, func(e *entry) (imageRecord, error) {
		return s.readLocal(ctx, e, file, info, a, second)
	})
	if _, bad := errors.AsType[*badContent](err); bad {
		return Image{}, report.Errorf(report.KindConfig, "%s: %w", path, err).WithRemedy(remedy)
	}
	return image, err
}

func (s *Store) readLocal(ctx context.Context, e *entry, file *os.File, info fs.FileInfo, a Artifact, second *secondCopy) (found imageRecord, err error) {
	progressMeter := s.newProgressMeter(info.Name())
	progressMeter.setTotal(info.Size())
	unpack := func(r io.Reader) (err error) {
		found, err = unpackImage(ctx, r, e.staged(), second, a.UncompressedSHA256)
		return err
	}
	magic := make([]byte, len(qcow2Magic))
	if _, err := file.ReadAt(magic, 0); err == nil && string(magic) == qcow2Magic {
		found = imageRecord{InPlace: true, Size: info.Size()}
		found.VirtualSize, err = inspectQCOW2(file, info.Size())
		if err != nil {
			return imageRecord{}, err
		}
		unpack = func(io.Reader) error { return nil }
	}
	sum, err := unpackAndVerify(a.SHA256, unpack, func(w io.Writer) error {
		_, err := copyUntilDone(ctx, io.MultiWriter(w, progressMeter), file)
		return err
	})
	if err != nil {
		return imageRecord{}, err
	}
	if now, err := file.Stat(); err != nil || fileKey(now) != fileKey(info) {
		return imageRecord{}, badContentf("the file changed while upikit was reading it")
	}
	found.SHA256 = sum
	if found.InPlace {
		found.UncompressedSHA256 = sum
	}
	if err := compareChecksum("uncompressed checksum", found.UncompressedSHA256, a.UncompressedSHA256); err != nil {
		return imageRecord{}, err
	}
	progressMeter.finish()
	return found, nil
}

// fileKey returns a cache key that changes when the file is replaced or modified.
func fileKey(info fs.FileInfo) string {
	identity := fmt.Sprint(info.Size(), info.ModTime().UnixNano())
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		identity += fmt.Sprintf(" %d %d", stat.Dev, stat.Ino)
	}
	return digest(identity)
}
