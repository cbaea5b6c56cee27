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

// download streams a URL through unpack, which may be called again with a fresh start.
// What unpack made is good only if download returns no error. The bytes are also kept
// in the entry's partial file until then, so that a later run can resume.
// It returns their SHA-256, which must equal want if that is given.
func (s *Store) download(ctx context.Context, e *entry, u *url.URL, want string, unpack func(io.Reader) error) (string, error) {
	web := s.newClient()
	defer web.CloseIdleConnections()
	for restarts := 0; ; restarts++ {
		t := &transfer{web: web, url: u, checked: want != "", validatorPath: e.validator(), meter: s.newMeter(path.Base(u.Path))}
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
			t.meter.finish()
			return sum, nil
		case (changed || resumed) && restarts < 2:
			continue // the fault may lie in the bytes that were kept
		}
		return "", report.Errorf(report.KindHost, "%s: %w", shown(u), err).
			WithRemedy("Nothing was cached. Run the command again; if it fails the same way, the server or a proxy has the wrong file.")
	}
}

func (t *transfer) run(ctx context.Context, partialPath, want string, unpack func(io.Reader) error) (sum string, resumed bool, err error) {
	partial, err := os.OpenFile(partialPath, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return "", false, err
	}
	defer partial.Close()
	sum, err = verified(want, unpack, func(w io.Writer) error {
		w = io.MultiWriter(w, t.meter)
		if t.offset, err = copyUntilDone(ctx, w, partial); err != nil {
			return err
		}
		resumed = t.offset > 0
		return t.copyTo(ctx, io.MultiWriter(partial, w))
	})
	return sum, resumed, err
}

// verified runs produce and unpack side by side, and checks the SHA-256 of what passed between them.
func verified(want string, unpack func(io.Reader) error, produce func(io.Writer) error) (string, error) {
	hash := sha256.New()
	var unpackErr error
	err := pipe(
		func(w io.Writer) error { return produce(io.MultiWriter(hash, w)) },
		func(r io.Reader) error {
			unpackErr = unpack(r)
			// With a checksum, read on: a mismatch says more than what it did to the unpacking.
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
	if err := checkSum("checksum", sum, want); err != nil {
		return "", err
	}
	return sum, unpackErr
}

func checkSum(what, got, want string) error {
	if want != "" && got != want {
		return badf("%s mismatch: SHA-256 is %s, but should be %s", what, got, want)
	}
	return nil
}
