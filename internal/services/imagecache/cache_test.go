package imagecache

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/upikit/upikit/installconfig"
)

func TestSixClientsOfTwoCachesCauseOneDownload(t *testing.T) {
	w := newFixture(t)
	servers := []cacheServer{w.start(), w.start()}
	var clients sync.WaitGroup
	for client := range 6 {
		clients.Go(func() {
			for i := range w.Images {
				servers[client%2].pull(w.image(i))
			}
		})
	}
	clients.Wait()
	if w.source.Sent() != w.Bytes {
		t.Errorf("upstream sent %d bytes of a release of %d", w.source.Sent(), w.Bytes)
	}
}

// pauseHalfway makes upstream send half of the shared layer. It sends the rest when the returned channel is closed.
func (w *fixture) pauseHalfway() chan struct{} {
	resume := make(chan struct{})
	layer := w.layer()
	w.setBlobHandler(func(out http.ResponseWriter, r *http.Request) {
		out.Header().Set("Content-Length", strconv.Itoa(len(layer)))
		if r.Method == http.MethodHead {
			return
		}
		_, _ = out.Write(layer[:len(layer)/2])
		out.(http.Flusher).Flush()
		select {
		case <-resume:
			_, _ = out.Write(layer[len(layer)/2:])
		case <-r.Context().Done():
		}
	})
	return resume
}

// startReading reads the start of the shared layer, and returns a function that reads and checks the rest.
func (w *fixture) startReading(f cacheServer) func() {
	_, body := f.send(http.MethodGet, w.base(), "")
	w.Cleanup(func() { body.Close() })
	start := make([]byte, testLayer/4)
	must(io.ReadFull(body, start))
	return func() {
		if rest, err := io.ReadAll(body); err != nil || !bytes.Equal(append(start, rest...), w.layer()) {
			w.Errorf("the layer has the wrong content: %v", err)
		}
	}
}

func TestBlobIsStreamedToAllProcessesDuringTheDownload(t *testing.T) {
	w := newFixture(t)
	resume := w.pauseHalfway()
	a := w.start()
	finishers := []func(){w.startReading(a), w.startReading(a), w.startReading(w.start())}
	close(resume)
	for _, finish := range finishers {
		finish()
	}
}

func TestSecondProcessResumesTheDownloadAfterTheFirstExits(t *testing.T) {
	w := newFixture(t)
	w.pauseHalfway()
	a := w.start()
	b := w.start()
	w.startReading(a)
	finish := w.startReading(b)
	w.blobHandler.Store(nil)
	a.Close()
	finish()
	if w.source.Sent() > testLayer*7/8 || !b.store.has(w.base().name()) {
		t.Errorf("the second download was too large (%d bytes), or was not stored", w.source.Sent())
	}
}

func TestABrokenTransferIsResumed(t *testing.T) {
	w := newFixture(t)
	w.pauseHalfway()
	finish := w.startReading(w.start())
	w.blobHandler.Store(nil)
	w.server.CloseClientConnections()
	finish()
}

func TestCorruptContentIsNotStoredOrFullyServedAndManifestsAreRejected(t *testing.T) {
	w := newFixture(t)
	f := w.start()
	f.pull(w.image(1))
	m := must(parseManifest(f.want(http.StatusOK, http.MethodGet, w.image(2), "")))
	own := object{w.image(2).repository, blobs, m.Layers[1].Digest}
	w.setBlobHandler(func(out http.ResponseWriter, r *http.Request) {
		http.ServeContent(out, r, "", time.Time{}, bytes.NewReader(w.layer()))
	})
	_, body := f.send(http.MethodGet, own, "")
	defer body.Close()
	if _, err := io.ReadAll(body); err == nil || f.store.has(own.name()) {
		t.Fatal("corrupt content was fully served or stored")
	}
	f.want(http.StatusServiceUnavailable, http.MethodGet, w.image(2), "")
	f.pull(w.image(1))

	f.background.Wait()
	w.blobHandler.Store(nil)
	f.health.probed = time.Time{}
	f.unhealthy()
	f.background.Wait()
	f.pull(w.image(2))
}

func TestWhatCannotBeStoredIsPassedThrough(t *testing.T) {
	for name, breakStore := range map[string]func(*fixture){
		"over the limit": func(w *fixture) { w.settings.Limit = 100 },
		"not writable": func(w *fixture) {
			if err := os.MkdirAll(filepath.Join(Dir(w.dir), w.base().name()+partialSuffix), 0o700); err != nil {
				t.Fatal(err)
			}
		},
	} {
		w := newFixture(t)
		breakStore(w)
		f := w.start()
		f.pull(w.image(1))
		f.pull(w.image(4))
		if got := f.want(http.StatusPartialContent, http.MethodGet, w.base(), "bytes=1000-1999"); !bytes.Equal(got, w.layer()[1000:2000]) || f.store.has(w.base().name()) {
			t.Errorf("%s: the range has the wrong content, or the layer was stored", name)
		}
	}
}

func TestReaderContinuesWhenTheStoreFailsDuringADownload(t *testing.T) {
	w := newFixture(t)
	resume := w.pauseHalfway()
	f := w.start()
	finish := w.startReading(f)
	w.blobHandler.Store(nil)
	if err := os.RemoveAll(Dir(w.dir)); err != nil {
		t.Fatal(err)
	}
	close(resume)
	finish()
}

func TestTheProtocol(t *testing.T) {
	w := newFixture(t)
	f := w.start()
	f.want(http.StatusOK, http.MethodHead, w.base(), "")
	if w.source.Sent() != 0 {
		t.Error("HEAD fetched the blob")
	}
	for range 2 {
		if got := f.want(http.StatusPartialContent, http.MethodGet, w.base(), "bytes=-10"); !bytes.HasSuffix(w.layer(), got) || len(got) != 10 {
			t.Errorf("the range is %x", got)
		}
	}
	f.pull(w.image(0).signature())
	for _, method := range []string{http.MethodPut, http.MethodPost, http.MethodPatch, http.MethodDelete} {
		f.want(http.StatusMethodNotAllowed, method, w.image(0), "")
	}
	repository := w.base().repository
	absent := "sha256:" + strings.Repeat("0", 64)
	for _, o := range []object{
		w.image(1).signature(), {repository + "2", blobs, w.Layer}, {repository, manifests, "latest"}, {repository, blobs, absent}, {repository, manifests, absent},
	} {
		f.want(http.StatusNotFound, http.MethodGet, o, "")
	}
	f.pull(w.image(4))
}

func TestLeastRecentlyUsedImageIsEvictedFirst(t *testing.T) {
	w := newFixture(t)
	w.settings.Limit = testLayer * 7 / 2
	f := w.start()
	complete := func(i int) bool { return f.store.collectImageFiles(w.image(i), map[string]bool{}) }
	for _, i := range []int{1, 2, 1, 3} {
		for _, file := range must(f.store.files()) {
			earlier := file.ModTime().Add(-time.Minute)
			_ = f.store.root.Chtimes(file.Name(), earlier, earlier)
		}
		f.pull(w.image(i))
	}
	if !complete(1) || complete(2) || !complete(3) {
		t.Errorf("kept: %v %v %v", complete(1), complete(2), complete(3))
	}
}

func TestMirrorIsUsedAndErrorsContainNoSecret(t *testing.T) {
	w := newFixture(t)
	host := w.server.Listener.Addr().String()
	w.settings.Pulling.Mirrors = []installconfig.Mirror{{Source: "source.invalid/okd", Mirrors: []string{host + "/copy"}, SourcePolicy: "NeverContactSource"}}
	image := strings.Replace(w.Images[0], host, "source.invalid", 1)
	w.settings.Pulling.PullSecret = secretFor(host, "robot:wrong-word")
	if _, err := w.start().Release(t.Context(), image); err == nil || strings.Contains(err.Error(), "wrong-word") || !strings.Contains(err.Error(), "pull secret") {
		t.Errorf("with a wrong login: %v", err)
	}
	w.settings.Pulling.PullSecret = secretFor(host+"/copy", testLogin)
	w.setBlobHandler(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	if _, err := w.start().Release(t.Context(), image); err == nil || strings.Contains(err.Error(), "signed-url") {
		t.Errorf("with broken storage: %v", err)
	}
	w.blobHandler.Store(nil)
	if release, err := w.start().Release(t.Context(), image); err != nil || len(release.Components) != 4 {
		t.Errorf("%+v: %v", release, err)
	}
}

func TestBlobCorruptedOnDiskIsDownloadedAgainOnRetry(t *testing.T) {
	w := newFixture(t)
	f := w.start()
	f.want(http.StatusOK, http.MethodGet, w.base(), "")
	f.background.Wait()
	if err := os.WriteFile(filepath.Join(Dir(w.dir), w.base().name()), make([]byte, len(w.layer())), 0o600); err != nil {
		t.Fatal(err)
	}
	f.want(http.StatusOK, http.MethodGet, w.base(), "")
	if !bytes.Equal(f.want(http.StatusOK, http.MethodGet, w.base(), ""), w.layer()) {
		t.Error("the retry got the damaged layer too")
	}
}
