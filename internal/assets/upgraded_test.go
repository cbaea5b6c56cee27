package assets

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/services/imagecache"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

func TestTheImageCacheServesAndListsANewRelease(t *testing.T) {
	content := map[string][]byte{}
	add := func(data []byte) string {
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256(data))
		content[digest] = data
		return digest
	}
	references := `{"metadata":{"name":"new"},"spec":{"tags":[{"name":"cli","from":{"name":"other.test/content@` + add(nil) + `"}}]}}`
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	must(t, archive.WriteHeader(&tar.Header{Name: "release-manifests/image-references", Size: int64(len(references))}))
	_, err := archive.Write([]byte(references))
	must(t, err)
	must(t, archive.Close())
	manifest := fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":"application/vnd.oci.image.manifest.v1+json",
		"config":{"digest":%q,"size":2},"layers":[{"digest":%q,"size":%d}]}`, add([]byte("{}")), add(layer.Bytes()), layer.Len())
	digest := add(manifest)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(content[path.Base(r.URL.Path)]) }))
	defer server.Close()

	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	const config = "{apiVersion: v1, baseDomain: lab.internal, metadata: {name: okd}, platform: {none: {}}, additionalTrustBundle: %q}"
	install, _ := installconfig.Parse("install-config.yaml", fmt.Appendf(nil, config, ca))
	repository := strings.TrimPrefix(server.URL, "https://") + "/okd/release"
	installed := state.ImageCache{Dir: t.TempDir(), Repositories: []string{repository}}
	var events []report.Event
	sources := Sources{
		State:   state.View("", state.Record{Generation: state.Generation{Cache: installed}}),
		Install: install, Lab: labconfig.Default(), Cache: &release.Store{Dir: installed.Dir},
		Report: func(event report.Event) { events = append(events, event) },
	}
	sources.Lab.Cache = true
	sources.PrepareImageCache(t.Context(), repository+"@"+digest)
	if len(events) != 1 || !strings.Contains(events[0].Message, "pull from other.test/content without the image cache") {
		t.Errorf("got %+v", events)
	}

	store, err := imagecache.Open(installed.Dir)
	must(t, err)
	defer store.Close()
	if stored, err := store.Releases(); err != nil || len(stored) == 0 || stored[0].Image != repository+"@"+digest {
		t.Errorf("the store has %+v, %v", stored, err)
	}
	// The services keep the settings of the install.
	pulling, err := install.Pulling()
	must(t, err)
	cache := imagecache.New(store, imagecache.Settings{Repositories: installed.Repositories, Limit: imagecache.Limit(1), Pulling: pulling}, slog.New(slog.DiscardHandler))
	defer cache.Close()
	response := httptest.NewRecorder()
	cache.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/v2/"+imagecache.Path(repository)+"/manifests/"+digest, nil))
	if !bytes.Equal(response.Body.Bytes(), manifest) {
		t.Errorf("a node gets %d %s", response.Code, response.Body)
	}
}
