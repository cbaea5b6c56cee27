package release

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

func parsed(t *testing.T, name string) Release {
	t.Helper()
	release, err := Parse(name)
	must(t, err)
	return release
}

func TestCompare(t *testing.T) {
	var want []Release
	for _, name := range []string{
		"4.5.0-0.okd-2020-06-29-110348-beta6", "4.5.0-0.okd-2020-07-14-153706-ga", "4.9.0-0.okd-2022-02-12-140851",
		"4.15.0-0.okd-2024-01-27-070424", "4.15.0-0.okd-2024-03-10-010116",
		"4.16.0-0.okd-scos-2024-11-27-110344", "4.16.0-okd-scos.0", "4.16.0-okd-scos.1",
		"ocp:4.19.0-ec.5", "ocp:4.19.0-rc.1", "ocp:4.19.0", "ocp:4.19.9", "ocp:4.19.10",
		"4.22.0-okd-scos.ec.9", "4.22.0-okd-scos.ec.10", "4.22.0-okd-scos.rc.0", "4.22.0-okd-scos.0", "4.22.0-okd-scos.9", "4.22.0-okd-scos.10",
		"5.0.0-okd-scos.ec.7", "5.0.0-okd-scos.8", "5.1.0-okd-scos.ec.6",
	} {
		want = append(want, parsed(t, name))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		got := slices.Clone(want)
		random.Shuffle(len(got), func(i, j int) { got[i], got[j] = got[j], got[i] })
		slices.SortFunc(got, Compare)
		if !slices.Equal(got, want) {
			t.Fatalf("got %v", got)
		}
	}
	if !want[0].IsPreview() || want[1].IsPreview() {
		t.Error("a beta is a preview, and the first general release is not")
	}
}

// mirror is a site whose download directory is listed as nginx, Apache and Caddy write their links.
func mirror(t *testing.T) *site {
	return fileSite(t, map[string]string{"/download/": `<a href="../">../</a> <A HREF="?C=N;O=D">Name</A>
		<a href="4.22.0-okd-scos.3/">x</a> <a href="4.22.0-okd-scos.3/">x</a> <a href='./4.22.0-okd-scos.6/'>x</a>
		<A HREF="/okd/download/4.20.0-okd-scos.9/">x</A> <a href=4.20.0-okd-scos.10>x</a> <a href="4.20.0-okd-scos.ec.15/">x</a>
		<a href="4.15.0-0.okd-2024-03-10-010116/">x</a> <a href="5.1.0-okd-scos.ec.6/">x</a> <a href="notes.txt">x</a>`})
}

func describe(listed []Listed) string {
	var words []string
	for _, l := range listed {
		words = append(words, fmt.Sprintf("%s=%t", l.Name, l.Preview))
	}
	return strings.Join(words, " ")
}

func TestListOfAMirror(t *testing.T) {
	listed, err := mirror(t).List(t.Context())
	const want = "5.1.0-okd-scos.ec.6=true 4.22.0-okd-scos.6=false 4.22.0-okd-scos.3=false 4.20.0-okd-scos.10=false " +
		"4.20.0-okd-scos.9=false 4.20.0-okd-scos.ec.15=true 4.15.0-0.okd-2024-03-10-010116=false"
	if got := describe(listed); got != want {
		t.Errorf("got %s, %v", got, err)
	}
	_, err = fileSite(t, nil).List(t.Context())
	wantError(t, err, report.KindConfig, "directory listings")
	_, err = fileSite(t, map[string]string{"/download/": "<h1>Log in</h1>"}).List(t.Context())
	wantError(t, err, report.KindHost, "no link to a release")
}

func TestResolveAVersion(t *testing.T) {
	s := mirror(t)
	for spec, want := range map[string]string{
		"4.20": "4.20.0-okd-scos.10", "v4.20": "4.20.0-okd-scos.10", "4.15": "4.15.0-0.okd-2024-03-10-010116",
		"4.22": "4.22.0-okd-scos.3", // scos.6 is known to be bad.
	} {
		if got, err := s.Resolve(t.Context(), spec); got.Name != want || !IsChannel(spec) {
			t.Errorf("%q: got %v, %v", spec, got, err)
		}
	}
	for spec, want := range map[string]string{"5.1": "such as 5.1.0-okd-scos.ec.6", "4.21": "no release of OKD 4.21", "4.2": `write "4.20" in quotes`} {
		_, err := s.Resolve(t.Context(), spec)
		wantError(t, err, report.KindConfig, want)
	}
}

func TestAVersionIsRecalledOffline(t *testing.T) {
	s := newSite(t, func(_ int64, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	must(t, s.Remember(t.Context(), "4.20", "4.20.0-okd-scos.9"))
	if got, recalled, err := s.ResolveOrRecall(t.Context(), "4.20"); got.Name != "4.20.0-okd-scos.9" || !recalled {
		t.Errorf("got %v, %t, %v", got, recalled, err)
	}
	_, _, err := s.ResolveOrRecall(t.Context(), "4.21")
	wantError(t, err, report.KindHost, "gave up")
}

func readGitHub(t *testing.T, handle func(n int64, w http.ResponseWriter, r *http.Request)) ([]Listed, error) {
	s := newSite(t, handle)
	api, err := url.Parse(s.BaseURL)
	must(t, err)
	return newGitHubCatalog(api, s.newClient(advice{alternative: skipLookupRemedy(Example)})).read(t.Context())
}

func TestListOnGitHub(t *testing.T) {
	for base, want := range map[string]string{"": "okd-project/okd", "https://github.com/okd-project/okd-scos/releases/": "okd-project/okd-scos"} {
		site, err := (&Store{BaseURL: base}).Site("4.21")
		if !strings.HasPrefix(site.List, "https://api.github.com/repos/"+want+"/releases?") {
			t.Errorf("got %+v, %v", site, err)
		}
	}

	entry := func(tag, fields string) string {
		return fmt.Sprintf(`{"tag_name":%[1]q,"assets":[{"name":"release.txt"},{"name":"openshift-install-linux-%[1]s.tar.gz"}]%s}`, tag, fields)
	}
	listed, err := readGitHub(t, func(n int64, w http.ResponseWriter, r *http.Request) {
		switch {
		case n == 2:
			w.WriteHeader(http.StatusTooManyRequests)
		case r.URL.RawQuery == "per_page=100&page=1":
			w.Header().Set("Link", `<https://api.example/repositories/1/releases?page=2>; rel="next", <https://api.example/repositories/1/releases?page=2>; rel="last"`)
			w.Header().Set("Content-Encoding", "gzip")
			longNotes := `,"body":"` + strings.Repeat("x", maxTextSize) + `"`
			fmt.Fprint(w, gzipped("["+entry("4.21.0-okd-scos.1", longNotes)+`,{"tag_name":"4.21.0-okd-scos.2","assets":[]}]`))
		default:
			w.Header().Set("Link", `<https://api.example/repositories/1/releases?page=1>; rel="prev"`)
			fmt.Fprintf(w, "[%s,%s,%s,%s]", entry("4.20.0-okd-scos.ec.1", ""), entry("4.20.0-okd-scos.0", `,"prerelease":true`),
				entry("4.20.0-okd-scos.1", `,"draft":true`), entry("v3.11.0", ""))
		}
	})
	if got := describe(listed); got != "4.21.0-okd-scos.1=false 4.20.0-okd-scos.ec.1=true 4.20.0-okd-scos.0=true" {
		t.Errorf("got %s, %v", got, err)
	}

	_, err = readGitHub(t, func(n int64, w http.ResponseWriter, _ *http.Request) {
		if n > 1 {
			t.Error("the request was repeated although the quota is used up")
		}
		w.Header().Set("Date", "Thu, 01 Jan 1970 00:00:00 GMT")
		w.Header().Set("X-RateLimit-Remaining", "0")
		w.Header().Set("X-RateLimit-Reset", "1800")
		w.WriteHeader(http.StatusForbidden)
	})
	wantError(t, err, report.KindHost, "(in 30m0s)")

	_, err = readGitHub(t, func(_ int64, w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Link", `<x>; rel="next"`)
		fmt.Fprint(w, "[]")
	})
	wantError(t, err, report.KindHost, "more than 25 pages")
}

func TestCached(t *testing.T) {
	dir := t.TempDir()
	official := &Store{Dir: dir, arch: "amd64"}
	arm := &Store{Dir: dir, arch: "arm64"}
	mirrored := &Store{Dir: dir, arch: "amd64", BaseURL: "https://mirror.example/okd"}
	add := func(s *Store, name, program string) Release {
		release := parsed(t, name)
		files, err := s.filesURL(release)
		must(t, err)
		path := s.path("programs", s.programsDir(release, files), program)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte("x"), 0o755))
		return release
	}
	add(official, "4.18.0-okd-scos.1", "oc")
	for s, want := range map[*Store][]Release{
		official: {add(official, "4.20.0-okd-scos.1", "openshift-install"), add(official, "ocp:4.19.3", "openshift-install")},
		arm:      {add(arm, "4.20.0-okd-scos.2", "openshift-install")},
		mirrored: {add(mirrored, "4.20.0-okd-scos.3", "openshift-install")},
	} {
		if got := s.Cached(); !slices.Equal(got, want) {
			t.Errorf("%+v: got %v", s, got)
		}
	}
}

func TestReleaseImage(t *testing.T) {
	image := "quay.io/okd/scos-release@sha256:" + strings.Repeat("a", 64)
	notes := func(name, image string) string {
		return "Client tools for OpenShift\r\n---\r\nName:           " + name + "\r\nOS/Arch:        linux/amd64\r\n\r\nPull From: " + image + "\r\n\r\nRelease Metadata:\r\n"
	}
	s := fileSite(t, map[string]string{
		"/download/4.20.0-okd-scos.0/release.txt": notes("4.20.0-okd-scos.0", image),
		"/download/4.20.0-okd-scos.1/release.txt": notes("4.20.0-okd-scos.0", image),
		"/download/4.20.0-okd-scos.2/release.txt": notes("4.20.0-okd-scos.2", "quay.io/okd/scos-release:4.20.0-okd-scos.2"),
		"/4.19.3/release.txt":                     notes("4.19.3", image),
	})
	for _, name := range []string{"4.20.0-okd-scos.0", "ocp:4.19.3"} {
		if got, err := s.ReleaseImage(t.Context(), parsed(t, name)); got != image {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	_, err := s.ReleaseImage(t.Context(), parsed(t, "4.20.0-okd-scos.1"))
	wantError(t, err, report.KindHost, "does not describe release")
	_, err = s.ReleaseImage(t.Context(), parsed(t, "4.20.0-okd-scos.2"))
	wantError(t, err, report.KindHost, "by digest")
	_, err = s.ReleaseImage(t.Context(), parsed(t, "4.20.0-okd-scos.3"))
	wantError(t, err, report.KindConfig, "upikit releases")
}
