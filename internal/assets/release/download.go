package release

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/url"
	"os"
	"path"

	"github.com/upikit/upikit/report"
)

// download streams a URL through unpack, and returns the SHA-256 of the downloaded bytes. That must equal want, unless
// want is empty. If the download restarts, unpack is called again from the beginning, and its output is valid only if
// download returns no error. The bytes are also saved in the entry's partial file, so that a later run can resume.
func (s *Store) download(ctx context.Context, e *entry, u *url.URL, want string, advice advice, unpack func(io.Reader) error) (string, error) {
	web := s.newClient(advice)
	defer web.CloseIdleConnections()
	for restarts := 0; ; restarts++ {
		t := &transfer{web: web, url: u, hasChecksum: want != "", validatorPath: e.validator(), progressMeter: s.newProgressMeter(path.Base(u.Path))}
		sum, resumed, err := t.run(ctx, e.partial(), want, unpack)
		_, bad := errors.AsType[*badContent](err)
		changed := errors.Is(err, errChanged)
		if err != nil && !bad && !changed {
			return "", err
		}
		_ = os.Remove(e.partial())
		_ = os.Remove(e.validator())
		switch {
		case err == nil:
			t.progressMeter.finish()
			return sum, nil
		case (changed || resumed) && restarts < 2:
			continue // The bytes from an earlier attempt may be the cause, so start again without them.
		}
		return "", report.Errorf(report.KindHost, "%s: %w", displayURL(u), err).
			WithRemedy("Nothing was cached. Run the command again. If it fails in the same way, the server or a proxy has the wrong file.")
	}
}

// run unpacks the partial file, followed by the rest of the download. resumed reports whether the partial file had any
// data.
func (t *transfer) run(ctx context.Context, partialPath, want string, unpack func(io.Reader) error) (sum string, resumed bool, err error) {
	partial, err := os.OpenFile(partialPath, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return "", false, err
	}
	defer partial.Close()
	sum, err = unpackAndVerify(want, unpack, func(w io.Writer) error {
		w = io.MultiWriter(w, t.progressMeter)
		t.offset, err = copyUntilDone(ctx, w, partial)
		if err != nil {
			return err
		}
		resumed = t.offset > 0
		return t.copyTo(ctx, io.MultiWriter(partial, w))
	})
	return sum, resumed, err
}

// unpackAndVerify runs produce and unpack concurrently. It checks and returns the SHA-256 of the bytes that produce
// wrote.
func unpackAndVerify(want string, unpack func(io.Reader) error, produce func(io.Writer) error) (string, error) {
	hash := sha256.New()
	var unpackErr error
	err := pipe(
		func(w io.Writer) error { return produce(io.MultiWriter(hash, w)) },
		func(r io.Reader) error {
			unpackErr = unpack(r)
			// If there is a checksum, read to the end even when the content is bad. A checksum mismatch is a clearer error than the
			// unpacking failure that it caused.
			if _, bad := errors.AsType[*badContent](unpackErr); unpackErr != nil && (!bad || want == "") {
				return unpackErr
			}
			_, err := io.Copy(io.Discard, r)
			return err
		})
	if err != nil {
		return "", err
	}
	sum := hex.EncodeToString(hash.Sum(nil))
	if err := compareChecksum("checksum", sum, want); err != nil {
		return "", err
	}
	return sum, unpackErr
}

func compareChecksum(what, got, want string) error {
	if want != "" && got != want {
		return badContentf("%s mismatch: SHA-256 is %s, expected %s", what, got, want)
	}
	return nil
}
