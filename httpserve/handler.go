package httpserve

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/netip"
	"strings"
	"time"
)

func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	routes := s.current.Load()
	remote, _ := netip.ParseAddrPort(r.RemoteAddr)
	fetch := Fetch{Client: remote.Addr().Unmap(), Method: r.Method, Path: r.URL.Path}
	out := &trackingWriter{ResponseWriter: w}
	w.Header().Set("Cache-Control", "no-store")
	switch file := routes.files[r.URL.Path]; {
	case routes.allow != nil && !routes.allow(fetch.Client):
		http.Error(out, "access denied for client "+fetch.Client.String(), http.StatusForbidden)
	case file == nil:
		http.Error(out, "no such file", http.StatusNotFound)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(out, "only GET and HEAD are allowed", http.StatusMethodNotAllowed)
	case file.Withdrawn:
		http.Error(out, "this file is no longer served", http.StatusForbidden)
	case file.Only.IsValid() && file.Only != fetch.Client && r.Method != http.MethodHead:
		http.Error(out, "this file is served only to "+file.Only.String(), http.StatusForbidden)
	default:
		fetch.Complete = s.send(out, r, file)
	}
	fetch.Status = out.status
	if routes.onFetch != nil {
		routes.onFetch(fetch)
	}
}

// send writes the file to the client, and reports whether its last byte was sent.
func (s *Server) send(out *trackingWriter, r *http.Request, file *route) bool {
	content, err := file.open()
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) && !file.warned.Swap(true) {
			s.log.Warn("cannot serve a file", "path", file.Path, "error", err)
		}
		out.Header().Set("Retry-After", "1")
		http.Error(out, "this file is not ready yet", http.StatusServiceUnavailable)
		return false
	}
	defer content.Close()
	mediaType := "application/octet-stream"
	if strings.HasSuffix(file.Path, ".ign") {
		mediaType = "application/vnd.coreos.ignition+json"
	}
	out.Header().Set("Content-Type", mediaType)
	// Ignore multi-range requests. No boot client sends them, and net/http would read the file from another
	// goroutine.
	if strings.Contains(r.Header.Get("Range"), ",") {
		r.Header.Del("Range")
	}
	http.ServeContent(out, r, "", time.Time{}, content)
	if r.Method != http.MethodGet || out.status >= http.StatusMultipleChoices || http.NewResponseController(out.ResponseWriter).Flush() != nil {
		return false
	}
	_, err = content.Read(make([]byte, 1))
	return errors.Is(err, io.EOF)
}

func (f File) open() (io.ReadSeekCloser, error) {
	if f.Open == nil {
		return nil, fs.ErrNotExist
	}
	return f.Open()
}

// trackingWriter records the status code, and extends the write deadline for as long as the client keeps reading.
type trackingWriter struct {
	http.ResponseWriter
	status int
}

func (p *trackingWriter) WriteHeader(status int) {
	p.status = status
	p.ResponseWriter.WriteHeader(status)
}

func (p *trackingWriter) Write(data []byte) (int, error) {
	_ = http.NewResponseController(p.ResponseWriter).SetWriteDeadline(time.Now().Add(stallTimeout))
	return p.ResponseWriter.Write(data)
}
