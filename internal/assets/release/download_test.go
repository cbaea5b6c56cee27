package release

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/upikit/upikit/report"
)

// sendPart announces the full length of content, but sends only the first n bytes.
func sendPart(w http.ResponseWriter, content string, n int) {
	w.Header().Set("Content-Length", fmt.Sprint(len(content)))
	_, _ = io.WriteString(w, content[:n])
	w.(http.Flusher).Flush()
}

func (s *site) wantImage(t *testing.T, sum, want string) {
	t.Helper()
	image, err := s.Image(t.Context(), Artifact{Location: s.BaseURL + "/image", SHA256: sum})
	must(t, err)
	wantFile(t, image.Path, want)
	wantFiles(t, s.Store, 2)
}

func TestDownloadSurvivesUnreliableServers(t *testing.T) {
	plain := qcow2(nil)
	packed := gzipped(plain)
	for name, handle := range map[string]func(int64, http.ResponseWriter, *http.Request){
		"busy": func(n int64, w http.ResponseWriter, r *http.Request) {
			if n < maxAttempts {
				w.WriteHeader([]int{503, 429}[n%2])
				return
			}
			serve(w, r, packed)
		},
		"drops every connection": func(_ int64, w http.ResponseWriter, r *http.Request) {
			var from int
			_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &from)
			w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", from, len(packed)-1, len(packed)))
			w.WriteHeader(http.StatusPartialContent)
			_, _ = io.WriteString(w, packed[from:min(from+3000, len(packed))])
		},
		"does not support ranges": func(n int64, w http.ResponseWriter, _ *http.Request) {
			sendPart(w, packed, min(int(n)*20000, len(packed)))
		},
		"stalls": func(n int64, w http.ResponseWriter, r *http.Request) {
			if n > 2 {
				serve(w, r, packed)
				return
			}
			if n == 2 {
				sendPart(w, packed, 1000)
			}
			<-r.Context().Done()
		},
		"sets Content-Encoding to gzip": func(_ int64, w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			sendPart(w, packed, len(packed))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, handle)
			if name == "stalls" {
				s.stallTimeout = 500 * time.Millisecond
			}
			s.wantImage(t, digest(packed), plain)
		})
	}
}

func TestLaterRunResumes(t *testing.T) {
	image := qcow2(nil)
	for _, sum := range []string{digest(image), ""} {
		var recovered atomic.Bool
		s := newSite(t, func(n int64, w http.ResponseWriter, r *http.Request) {
			w.Header().Set("ETag", `"one"`)
			switch {
			case n == 1:
				sendPart(w, image, 1000)
			case r.Header.Get("Range") != "bytes=1000-":
				t.Errorf("got a request for the range %q", r.Header.Get("Range"))
			case recovered.Load():
				serve(w, r, image)
			default:
				w.WriteHeader(http.StatusBadGateway)
			}
		})
		_, err := s.Image(t.Context(), Artifact{Location: s.BaseURL + "/image", SHA256: sum})
		wantError(t, err, report.KindHost, "gave up after 5 attempts: the server returned 502")
		if _, err := os.Stat(s.path("images")); err == nil || s.requests.Load() != maxAttempts {
			t.Errorf("after %d requests, os.Stat of the images directory returned %v", s.requests.Load(), err)
		}
		recovered.Store(true)
		s.wantImage(t, sum, image)
	}
}

func TestLeftoversOfAKilledRun(t *testing.T) {
	image := qcow2(nil)
	for partial, requests := range map[string]int64{image: 1, image[:500] + "rot": 2, "rot": 2, image + "more": 2} {
		s := fileSite(t, map[string]string{"/image": image})
		e := entry{s.path("work", digest(digest(image)))}
		must(t, makePublicDir(s.path("work")))
		must(t, os.WriteFile(e.partial(), []byte(partial), 0o600))
		must(t, os.WriteFile(e.staged(), []byte(strings.Repeat("x", 2*len(image))), 0o600))
		s.wantImage(t, digest(image), image)
		if n := s.requests.Load(); n != requests {
			t.Errorf("%d bytes kept: %d requests", len(partial), n)
		}
	}
}

func TestTwoVersionsAreNeverJoined(t *testing.T) {
	before := qcow2(nil)
	after := qcow2(func(h *qcow2Header) { h.VirtualSize = 1 << 30 })
	for _, etags := range [][2]string{{`"one"`, `"two"`}, {}} {
		newSite(t, func(n int64, w http.ResponseWriter, r *http.Request) {
			w.Header().Set("ETag", etags[min(n-1, 1)])
			if n == 1 {
				sendPart(w, before, 1000)
			} else {
				serve(w, r, after)
			}
		}).wantImage(t, "", after)
	}
}

func TestCancellation(t *testing.T) {
	packed := xzipped(qcow2(nil))
	withEachXZ(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		s := newSite(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
			sendPart(w, packed, 1000)
			<-r.Context().Done()
		})
		s.Progress = func(p Progress) {
			if p.Done > 0 {
				cancel()
			}
		}
		if _, err := s.Image(ctx, Artifact{Location: s.BaseURL, SHA256: digest(packed)}); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		wantFiles(t, s.Store, 1) // The partial download is kept, so that it can be resumed.
	})
}

func TestCredentialsAreSentAndNeverShown(t *testing.T) {
	s := newSite(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case r.URL.Path == "/broken":
			panic(http.ErrAbortHandler)
		case password != "hunter2":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/image":
			http.Redirect(w, r, "http://"+r.Host+"/moved", http.StatusFound)
		default:
			serve(w, r, qcow2(nil))
		}
	})
	host := strings.TrimPrefix(s.BaseURL, "http://")
	for path, want := range map[string]string{"/image": "401", "/broken": "gave up"} {
		_, err := s.Image(t.Context(), Artifact{Location: "http://hunter:hunter1@" + host + path + "?token=hunter3", SHA256: digest("")})
		wantError(t, err, report.KindHost, want)
	}
	_, err := s.Image(t.Context(), Artifact{Location: "http://me:hunter2@" + host + "/image"})
	must(t, err)
}

func TestProxyVariables(t *testing.T) {
	s := newSite(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
		if r.RequestURI != "http://mirror.invalid/image" {
			t.Errorf("the proxy was asked for %s", r.RequestURI)
		}
		serve(w, r, qcow2(nil))
	})
	for name, value := range map[string]string{"HTTP_PROXY": s.BaseURL, "http_proxy": s.BaseURL, "NO_PROXY": "", "no_proxy": ""} {
		t.Setenv(name, value)
	}
	s.BaseURL = "http://mirror.invalid"
	s.wantImage(t, "", qcow2(nil))
}

func TestUntrustedCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	_, err := (&Store{BaseURL: server.URL}).Resolve(t.Context(), "stable")
	wantError(t, err, report.KindHost, "SSL_CERT_FILE")
}
