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

// fixture contains an upstream registry with one release, and a cache directory.
type fixture struct {
	*testing.T
	registry.Release
	source   *registry.Server
	server   *httptest.Server
	dir      string
	settings Settings
	// blobHandler, if set, handles the requests for blob content.
	blobHandler atomic.Pointer[http.HandlerFunc]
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

func newFixture(t *testing.T) *fixture {
	w := &fixture{T: t, dir: t.TempDir(), source: &registry.Server{Dir: t.TempDir(), Login: testLogin}}
	w.server = httptest.NewTLSServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if blobHandler := w.blobHandler.Load(); blobHandler != nil && strings.HasPrefix(r.URL.Path, "/storage/") {
			(*blobHandler)(out, r)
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

func (w *fixture) setBlobHandler(handler http.HandlerFunc) { w.blobHandler.Store(&handler) }

func (w *fixture) layer() []byte { return must(os.ReadFile(filepath.Join(w.source.Dir, w.Layer))) }

// cacheServer is a cache that opens the store separately, as another process would.
type cacheServer struct {
	*Cache
	t   *testing.T
	url string
}

func (w *fixture) start() cacheServer {
	store := must(Create(w.dir))
	cache := New(store, w.settings, slog.New(slog.DiscardHandler))
	server := httptest.NewServer(cache)
	w.Cleanup(func() {
		cache.Close()
		server.Close()
		store.Close()
	})
	return cacheServer{cache, w.T, server.URL}
}

func (w *fixture) base() object { return object{w.settings.Repositories[1], blobs, w.Layer} }

func (w *fixture) image(i int) object { return must(parseImage(w.Images[i])) }

func (f cacheServer) send(method string, o object, byteRange string) (status int, body io.ReadCloser) {
	request := must(http.NewRequestWithContext(f.t.Context(), method, fmt.Sprintf("%s/v2/%s/%s/%s", f.url, Path(o.repository), o.kind, o.reference), nil))
	if byteRange != "" {
		request.Header.Set("Range", byteRange)
	}
	response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // The caller closes it.
	return response.StatusCode, response.Body
}

func (f cacheServer) want(status int, method string, o object, byteRange string) []byte {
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
func (f cacheServer) pull(o object) {
	f.t.Helper()
	m, err := parseManifest(f.want(http.StatusOK, http.MethodGet, o, ""))
	if child, listed := m.forNodes(o); listed {
		f.pull(child)
	} else if err != nil {
		f.t.Error(err)
	}
	for _, d := range m.blobs() {
		blob := object{o.repository, blobs, d.Digest}
		sum := newSum()
		sum.Write(f.want(http.StatusOK, http.MethodGet, blob, ""))
		if !sum.matches(blob) {
			f.t.Errorf("%s has the wrong digest", blob)
		}
	}
}
