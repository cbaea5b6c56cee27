package imagecache

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/upikit/upikit/e2e/site/registry"
	"github.com/upikit/upikit/installconfig"
)

const (
	testLayer = 256 << 10
	testLogin = "robot:sesame-opens"
)

// world is an upstream with one release, and a cache directory.
type world struct {
	*testing.T
	registry.Release
	source   *registry.Server
	server   *httptest.Server
	dir      string
	settings Settings
	// meddle, if set, answers the requests for blobs' content.
	meddle atomic.Pointer[http.HandlerFunc]
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func secretFor(host, login string) string {
	return fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, host, base64.StdEncoding.EncodeToString([]byte(login)))
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, dir: t.TempDir(), source: &registry.Server{Dir: t.TempDir(), Login: testLogin}}
	w.server = httptest.NewTLSServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if meddle := w.meddle.Load(); meddle != nil && strings.HasPrefix(r.URL.Path, "/storage/") {
			(*meddle)(out, r)
			return
		}
		w.source.ServeHTTP(out, r)
	}))
	t.Cleanup(w.server.Close)
	host := w.server.Listener.Addr().String()
	w.Release = must(registry.Build(w.source.Dir, host, "4.20.0", testLayer))
	w.settings = Settings{Repositories: []string{host + "/okd/scos-release", host + "/okd/scos-content"}, Limit: 1 << 30, Pulling: installconfig.Pulling{
		PullSecret: secretFor(host, testLogin), TrustBundle: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: w.server.Certificate().Raw})),
	}}
	return w
}

func (w *world) onBlobs(handler http.HandlerFunc) { w.meddle.Store(&handler) }

func (w *world) layer() []byte { return must(os.ReadFile(filepath.Join(w.source.Dir, w.Layer))) }

// front is a cache with its own hold on the store, as another process has.
type front struct {
	*Cache
	t   *testing.T
	url string
}

func (w *world) start() front {
	store := must(Create(w.dir))
	cache := New(store, w.settings, slog.New(slog.DiscardHandler))
	server := httptest.NewServer(cache)
	w.Cleanup(func() {
		cache.Close()
		server.Close()
		store.Close()
	})
	return front{cache, w.T, server.URL}
}

func (w *world) base() object { return object{w.settings.Repositories[1], blobs, w.Layer} }

func (w *world) image(i int) object { return must(parseImage(w.Images[i])) }

func (f front) send(method string, o object, byteRange string) (status int, body io.ReadCloser) {
	request := must(http.NewRequestWithContext(f.t.Context(), method, fmt.Sprintf("%s/v2/%s/%s/%s", f.url, Path(o.repository), o.kind, o.reference), nil))
	if byteRange != "" {
		request.Header.Set("Range", byteRange)
	}
	response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // The caller does.
	return response.StatusCode, response.Body
}

func (f front) want(status int, method string, o object, byteRange string) []byte {
	f.t.Helper()
	got, body := f.send(method, o, byteRange)
	defer body.Close()
	data, err := io.ReadAll(body)
	if got != status || err != nil {
		f.t.Errorf("%s %s: status %d, want %d: %v", method, o, got, status, err)
	}
	return data
}

// pull gets an image as a node does, and checks each digest.
func (f front) pull(o object) {
	f.t.Helper()
	m, err := parseManifest(f.want(http.StatusOK, http.MethodGet, o, ""))
	if child, listed := m.forNodes(o); listed {
		f.pull(child)
	} else if err != nil {
		f.t.Error(err)
	}
	for _, d := range m.blobs() {
		blob, sum := object{o.repository, blobs, d.Digest}, newSum()
		if sum.Write(f.want(http.StatusOK, http.MethodGet, blob, "")); !sum.matches(blob) {
			f.t.Errorf("%s came wrong", blob)
		}
	}
}
