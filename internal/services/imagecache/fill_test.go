package imagecache

import (
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/upikit/upikit/e2e/site/registry"
	"github.com/upikit/upikit/report"
)

func (f cacheServer) fill(image string) error {
	_, err := f.Fill(f.t.Context(), must(f.Release(f.t.Context(), image)), func(int64, int64) {})
	return err
}

func TestCachedReleaseIsServedWhenUpstreamIsDown(t *testing.T) {
	w := newFixture(t)
	if err := w.start().fill(w.Images[0]); err != nil {
		t.Fatal(err)
	}
	w.server.Close()
	f := w.start()
	if got := must(f.Release(t.Context(), w.Images[0])).Repositories(); !slices.Equal(got, w.settings.Repositories) || !f.store.HasRelease(w.Images[0]) {
		t.Errorf("the repositories are %q, or the release is incomplete", got)
	}
	f.want(http.StatusServiceUnavailable, http.MethodGet, object{w.base().repository, blobs, "sha256:" + strings.Repeat("0", 64)}, "")
	for i := range w.Images {
		f.pull(w.image(i))
	}
	f.pull(w.image(0).signature())
	f.want(http.StatusNotFound, http.MethodGet, w.image(1).signature(), "")
	if err := f.fill(w.Images[0]); err != nil {
		t.Errorf("filling again: %v", err)
	}
	if mode := must(os.Stat(filepath.Dir(Dir(w.dir)))).Mode().Perm(); mode != 0o700 {
		t.Errorf("the store has mode %o", mode)
	}
}

func TestReleaseOverTheLimitIsRejectedBeforeDownloadingLayers(t *testing.T) {
	w := newFixture(t)
	w.settings.Limit = 2 * testLayer
	err := w.start().fill(w.Images[0])
	if err == nil || !strings.Contains(report.Classify(err, report.KindOther).Remedy, "cacheLimit") || w.source.Sent() > testLayer {
		t.Errorf("%v, after %d bytes", err, w.source.Sent())
	}
}

func TestPrefetchSkipsOtherPlatforms(t *testing.T) {
	w := newFixture(t)
	f := w.start()
	if err := f.Prefetch(t.Context(), w.Images[0]); err != nil {
		t.Fatal(err)
	}
	for i, want := range []bool{true, true, true, false, true} {
		if got := f.store.collectImageFiles(w.image(i), map[string]bool{}); got != want {
			t.Errorf("image %d kept: %v", i, got)
		}
	}
}

func TestRemovingAReleaseKeepsTheOthers(t *testing.T) {
	w := newFixture(t)
	f := w.start()
	other := must(registry.Build(w.source.Dir, w.server.Listener.Addr().String(), "4.21.0", 1000))
	for _, image := range []string{w.Images[0], other.Images[0]} {
		if err := f.fill(image); err != nil {
			t.Fatal(err)
		}
	}
	releases := must(f.store.Releases())
	if len(releases) != 2 {
		t.Fatalf("%+v", releases)
	}
	if err := f.store.Remove(releases[0], releases); err != nil || !f.store.HasRelease(releases[0].Image) {
		t.Errorf("shared files were removed: %v", err)
	}
	err := f.store.Remove(releases[0], releases[1:])
	if left := must(f.store.Releases()); err != nil || len(left) != 1 || left[0].Image != releases[1].Image || !left[0].Complete {
		t.Errorf("left %+v: %v", left, err)
	}
}

func TestProxyFromTheInstallConfigIsUsed(t *testing.T) {
	w := newFixture(t)
	var requestedHost atomic.Pointer[string]
	proxy := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		requestedHost.Store(&r.Host)
		out.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	w.settings.Pulling.HTTPSProxy = proxy.URL
	release, err := w.start().Release(t.Context(), "source.invalid/okd/release@"+w.Layer)
	if err == nil || requestedHost.Load() == nil || *requestedHost.Load() != "source.invalid:443" ||
		!slices.Equal(release.Repositories(), []string{"source.invalid/okd/release"}) {
		t.Errorf("%+v: %v", release, err)
	}
}

func TestCAIsValidForOnlyOneAddress(t *testing.T) {
	address := netip.MustParseAddr("198.51.100.99")
	identity := must(NewIdentity(address))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(identity.CA(address)))
	chains := must(must(identity.Certificate()).Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: address.String()}))
	ca := chains[0][1]
	if len(ca.PermittedIPRanges) != 1 || ca.PermittedIPRanges[0].String() != "198.51.100.99/32" || !slices.Equal(ca.PermittedDNSDomains, []string{"invalid"}) {
		t.Errorf("the CA permits %v and %v", ca.PermittedIPRanges, ca.PermittedDNSDomains)
	}
	if identity.CA(address.Next()) != "" || strings.Count(string(identity), "BEGIN PRIVATE KEY") != 1 {
		t.Error("the identity is valid for another address, or contains the CA's private key")
	}
}
