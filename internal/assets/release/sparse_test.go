package release

import (
	"net/http"
	"os"
	"strings"
	"testing"
)

// usedFile returns a file that is longer than an image and has no zeros, so that any leftover shows.
func usedFile(t *testing.T, mode int) *os.File {
	file, err := os.OpenFile(localFile(t, strings.Repeat("x", 1<<20)), mode, 0)
	must(t, err)
	t.Cleanup(func() { file.Close() })
	return file
}

func TestTheSecondCopyIsReportedOnlyIfItIsTheVerifiedImage(t *testing.T) {
	plain := qcow2(nil)
	packed := xzipped(plain)
	s := fileSite(t, map[string]string{"/first": packed, "/second": packed})
	for _, c := range []struct {
		name          string
		artifact      Artifact
		mode          int
		copied, fails bool
	}{
		{"wrong checksum", Artifact{s.BaseURL + "/first", digest(""), ""}, os.O_WRONLY, false, true},
		{"wrong uncompressed checksum", Artifact{s.BaseURL + "/first", "", digest("")}, os.O_WRONLY, false, true},
		{"download", Artifact{Location: s.BaseURL + "/first"}, os.O_WRONLY, true, false},
		{"cached", Artifact{Location: s.BaseURL + "/first"}, os.O_WRONLY, false, false},
		{"local and compressed", Artifact{Location: localFile(t, packed)}, os.O_WRONLY, true, false},
		{"used in place", Artifact{Location: localFile(t, plain)}, os.O_WRONLY, false, false},
		// This file can be truncated, but WriteAt refuses it.
		{"failed write", Artifact{Location: s.BaseURL + "/second"}, os.O_WRONLY | os.O_APPEND, false, false},
	} {
		file := usedFile(t, c.mode)
		image, copied, err := s.ImageAndCopy(t.Context(), c.artifact, file)
		if copied != c.copied || (err != nil) != c.fails {
			t.Fatalf("%s: copied is %t, error %v", c.name, copied, err)
		}
		if err == nil {
			wantFile(t, image.Path, plain)
		}
		if copied {
			wantFile(t, file.Name(), plain)
		}
	}
}

func TestTheSecondCopyStartsAgainWithTheDownload(t *testing.T) {
	plain := qcow2(nil)
	outdated := plain[:512] + strings.Repeat("x", len(plain))
	s := newSite(t, func(n int64, w http.ResponseWriter, r *http.Request) {
		if n > 1 {
			w.Header().Set("ETag", `"new"`)
			serve(w, r, plain)
			return
		}
		w.Header().Set("ETag", `"old"`)
		_, _ = w.Write([]byte(outdated))
		panic(http.ErrAbortHandler)
	})
	file := usedFile(t, os.O_WRONLY)
	_, copied, err := s.ImageAndCopy(t.Context(), Artifact{Location: s.BaseURL + "/image"}, file)
	if err != nil || !copied {
		t.Fatalf("copied is %t, error %v", copied, err)
	}
	wantFile(t, file.Name(), plain)
}
