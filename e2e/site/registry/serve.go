package registry

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

// Server serves the files that Build wrote. Each repository requires its own token, and blob requests are redirected.
type Server struct {
	Dir string
	// Login is the required user:password. If it is empty, anyone can get a token.
	Login string

	sent atomic.Int64
}

// Sent returns the number of blob bytes served. GET /sent returns the same number.
func (s *Server) Sent() int64 { return s.sent.Load() }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	dir, reference := path.Split(r.URL.Path)
	repository, kind := path.Split(strings.TrimSuffix(strings.TrimPrefix(dir, "/v2/"), "/"))
	file := filepath.Join(s.Dir, reference)
	switch {
	case r.URL.Path == "/sent":
		fmt.Fprint(w, s.Sent())
	case r.URL.Path == "/token":
		if user, password, _ := r.BasicAuth(); s.Login != "" && user+":"+password != s.Login {
			http.Error(w, "no login as "+user+":"+password, http.StatusUnauthorized)
			return
		}
		fmt.Fprintf(w, `{"token":%q}`, digestOf([]byte(r.FormValue("scope"))))
	case dir == "/storage/":
		http.ServeFile(countingWriter{w, &s.sent}, r, file)
	case r.Header.Get("Authorization") != "Bearer "+digestOf([]byte("repository:"+strings.TrimSuffix(repository, "/")+":pull")):
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="https://%s/token",service=%[1]q`, r.Host))
		w.WriteHeader(http.StatusUnauthorized)
	case kind == "blobs":
		http.Redirect(w, r, "/storage/"+reference+"?signature=signed-url", http.StatusTemporaryRedirect)
	default:
		serveManifest(w, r, file)
	}
}

func serveManifest(w http.ResponseWriter, r *http.Request, file string) {
	data, err := os.ReadFile(file)
	if err != nil {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusNotFound)
		_, _ = io.WriteString(w, `{"errors":[{"code":"MANIFEST_UNKNOWN","message":"manifest unknown"}]}`)
		return
	}
	w.Header().Set("Content-Type", manifestType)
	if bytes.Contains(data, []byte(listType)) {
		w.Header().Set("Content-Type", listType)
	}
	w.Header().Set("Docker-Content-Digest", digestOf(data))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}

type countingWriter struct {
	http.ResponseWriter
	total *atomic.Int64
}

func (c countingWriter) Write(data []byte) (int, error) {
	c.total.Add(int64(len(data)))
	return c.ResponseWriter.Write(data)
}
