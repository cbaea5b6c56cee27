package release

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/upikit/upikit/internal/testenv"
	"github.com/upikit/upikit/report"
)

// withEachXZ runs a test with the xz program and with the library.
func withEachXZ(t *testing.T, test func(*testing.T)) {
	t.Run("program", func(t *testing.T) {
		t.Setenv("PATH", filepath.Dir(testenv.Program(t, "xz")))
		t.Setenv("XZ_OPT", "--nonsense")
		test(t)
	})
	t.Run("library", func(t *testing.T) {
		t.Setenv("PATH", t.TempDir())
		test(t)
	})
}

func localFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "image")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestImage(t *testing.T) {
	plain := qcow2(nil)
	withEachXZ(t, func(t *testing.T) {
		for _, packed := range []string{plain, gzipped(plain), xzipped(plain)} {
			s := fileSite(t, map[string]string{"/image": packed})
			var last Progress
			s.Progress = func(p Progress) { last = p }
			remote := s.BaseURL + "/image"
			local := localFile(t, packed)
			for _, a := range []Artifact{{remote, digest(packed), digest(plain)}, {Location: remote}, {Location: local}} {
				// The second lookup must read nothing.
				for _, want := range []Progress{{"image", int64(len(packed)), int64(len(packed)), true}, {}} {
					last = Progress{}
					image, err := s.Image(t.Context(), a)
					must(t, err)
					wantFile(t, image.Path, plain)
					if image != (Image{image.Path, digest(plain), int64(len(plain)), 10 << 30}) || last != want {
						t.Errorf("%v: got %+v after %+v", a, image, last)
					}
					if inPlace := a.Location == local && packed == plain; inPlace != (image.Path == local) {
						t.Errorf("%v is at %s", a, image.Path)
					}
				}
			}
			wantFiles(t, s.Store, 4)
		}
	})
}

func TestBadImagesAreNotCached(t *testing.T) {
	plain := qcow2(nil)
	xz := xzipped(plain)
	gz := gzipped(plain)
	withEachXZ(t, func(t *testing.T) {
		for _, c := range []struct{ content, sum, plainSum, want string }{
			{xz[:9000] + "rot" + xz[9003:], digest(xz), "", "checksum mismatch"},
			{plain, digest(xz), "", "checksum mismatch"},
			{xz, digest(xz), digest(""), "uncompressed checksum mismatch"},
			{plain, "", digest(""), "uncompressed checksum mismatch"},
			{xz[:len(xz)-100], "", "", "damaged"},
			{gz[:len(gz)-4], "", "", "damaged"},
			{"", "", "", "not a qcow2"},
			{"<html>", "", "", "not a qcow2"},
			{xzipped(string(make([]byte, 3<<20))), "", "", "not a qcow2"},
			{plain[:40], "", "", "header is damaged"},
			{plain[:4000], "", "", "truncated"},
			{qcow2(func(h *qcow2Header) { h.BackingOffset = 512 }), "", "", "backing"},
			{qcow2(func(h *qcow2Header) { h.Incompatible = 4 }), "", "", "data file"},
			{qcow2(func(h *qcow2Header) { h.Encryption = 2 }), "", "", "encrypted"},
		} {
			s := fileSite(t, map[string]string{"/image": c.content})
			_, err := s.Image(t.Context(), Artifact{s.BaseURL + "/image", c.sum, c.plainSum})
			wantError(t, err, report.KindHost, c.want)
			_, err = s.Image(t.Context(), Artifact{localFile(t, c.content), c.sum, c.plainSum})
			wantError(t, err, report.KindConfig, c.want)
			wantFiles(t, s.Store, 0)
		}
	})
}

func TestChangedImagesAreDetected(t *testing.T) {
	s := fileSite(t, map[string]string{"/image": qcow2(nil)})
	local := Artifact{Location: localFile(t, qcow2(nil))}
	_, err := s.Image(t.Context(), local)
	must(t, err)
	_, err = s.Image(t.Context(), Artifact{Location: local.Location, SHA256: digest("")})
	wantError(t, err, report.KindConfig, "mismatch")
	other := qcow2(func(h *qcow2Header) { h.VirtualSize = 1 << 30 })
	must(t, os.WriteFile(local.Location, []byte(other), 0o600))
	must(t, os.Chtimes(local.Location, time.Time{}, time.Unix(1, 0)))
	if image, err := s.Image(t.Context(), local); image.SHA256 != digest(other) {
		t.Errorf("got %v, %v", image, err)
	}

	for range 2 {
		image, err := s.Image(t.Context(), Artifact{Location: s.BaseURL + "/image"})
		must(t, err)
		wantFile(t, image.Path, qcow2(nil))
		must(t, os.Truncate(image.Path, 100))
	}
}

func TestBadLocations(t *testing.T) {
	s := fileSite(t, nil)
	dir := t.TempDir()
	must(t, syscall.Mkfifo(dir+"/pipe", 0o600))
	for location, want := range map[string]string{
		dir + "/missing": "no such file", dir: "not a regular file", dir + "/pipe": "not a regular file",
		"ftp://me:hunter2@127.0.0.1/a": "not a valid", "http://me:hunter%@127.0.0.1/a": "not a valid", "http://localhost:1/hunter2@127.0.0.1/a": "not a valid",
	} {
		_, err := s.Image(t.Context(), Artifact{Location: location})
		wantError(t, err, report.KindConfig, want)
	}
	_, err := s.Image(t.Context(), Artifact{Location: s.BaseURL, SHA256: "../x"})
	wantError(t, err, report.KindConfig, "not a SHA-256")
}
