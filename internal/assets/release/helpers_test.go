package release

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ulikunitz/xz"
	"go.uber.org/goleak"

	"github.com/upikit/upikit/report"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is a store whose only site is a loopback server. The handler receives the number of each request, starting at 1.
type site struct {
	*Store
	requests atomic.Int64
}

func newSite(t *testing.T, handle func(n int64, w http.ResponseWriter, r *http.Request)) *site {
	s := &site{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(s.requests.Add(1), w, r) }))
	t.Cleanup(server.Close)
	s.Store = &Store{Dir: filepath.Join(t.TempDir(), "cache"), BaseURL: server.URL, backoff: time.Millisecond}
	return s
}

func fileSite(t *testing.T, files map[string]string) *site {
	return newSite(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
		if content, ok := files[r.URL.Path]; ok {
			serve(w, r, content)
		} else {
			http.NotFound(w, r)
		}
	})
}

func serve(w http.ResponseWriter, r *http.Request, content string) {
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
}

// qcow2 returns an image of a 10 GiB disk, with random bytes in the middle and zeros at the end.
func qcow2(change func(*qcow2Header)) string {
	header := qcow2Header{Magic: [4]byte([]byte(qcow2Magic)), Version: 3, ClusterBits: 16, VirtualSize: 10 << 30, L1Offset: 1 << 16}
	if change != nil {
		change(&header)
	}
	image := make([]byte, 400_000)
	_, _ = binary.Encode(image, binary.BigEndian, header)
	_, _ = rand.NewChaCha8([32]byte{}).Read(image[150_000:200_000])
	return string(image)
}

func gzipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(content))
	w.Close()
	return out.String()
}

func xzipped(content string) string {
	var out bytes.Buffer
	w, _ := xz.NewWriter(&out)
	_, _ = w.Write([]byte(content))
	w.Close()
	return out.String()
}

// tarball creates an archive. Members have the forms "name=content", "name->symlink" and "name=>hardlink".
func tarball(members ...string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, member := range members {
		if name, target, ok := strings.Cut(member, "->"); ok {
			_ = w.WriteHeader(&tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink})
		} else if name, target, ok := strings.Cut(member, "=>"); ok {
			_ = w.WriteHeader(&tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeLink})
		} else {
			name, content, _ := strings.Cut(member, "=")
			_ = w.WriteHeader(&tar.Header{Name: name, Size: int64(len(content)), Mode: 0o4700})
			_, _ = w.Write([]byte(content))
		}
	}
	w.Close()
	return gzipped(out.String())
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Fatalf("%s has the wrong content: got %d bytes, want %d: %v", path, len(got), len(want), err)
	}
}

// wantError checks that the error has the given kind and a remedy, contains the words, and contains no test password.
func wantError(t *testing.T, err error, kind report.Kind, words string) {
	t.Helper()
	got, ok := errors.AsType[*report.Error](err)
	if !ok || got.Kind != kind || got.Remedy == "" {
		t.Fatalf("got %v (%#v), want kind %s with a remedy", err, got, kind)
	}
	if text := err.Error() + "\n" + got.Remedy; !strings.Contains(text, words) || strings.Contains(text, "hunter") {
		t.Errorf("want %q and no password in: %s", words, text)
	}
}

// wantFiles checks the number of files in the cache. It does not count lock files.
func wantFiles(t *testing.T, s *Store, want int) {
	t.Helper()
	var files []string
	_ = filepath.WalkDir(filepath.Dir(s.Dir), func(path string, entry os.DirEntry, _ error) error {
		if !entry.IsDir() && filepath.Ext(path) != ".lock" {
			files = append(files, path)
		}
		return nil
	})
	if len(files) != want {
		t.Errorf("want %d files, got %q", want, files)
	}
}
