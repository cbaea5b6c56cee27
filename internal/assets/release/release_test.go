package release

import (
	"net/http"
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

func TestParse(t *testing.T) {
	for name, want := range map[string]Release{
		"4.15.0-0.okd-2024-03-10-010116":      {"4.15.0-0.okd-2024-03-10-010116", 4, 15},
		"4.13.0-0.okd-scos-2023-05-25-085822": {"4.13.0-0.okd-scos-2023-05-25-085822", 4, 13},
		"4.5.0-0.okd-2020-07-14-153706-ga":    {"4.5.0-0.okd-2020-07-14-153706-ga", 4, 5},
		" v4.17.0-OKD-scos.0\n":               {"4.17.0-okd-scos.0", 4, 17},
		"5.1.0-okd-scos.ec.6":                 {"5.1.0-okd-scos.ec.6", 5, 1},
		"OCP: 4.19.3":                         {"ocp:4.19.3", 4, 19},
		"ocp:5.0.0-rc.1":                      {"ocp:5.0.0-rc.1", 5, 0},
	} {
		for _, spelling := range []string{name, want.Name} {
			if got, err := Parse(spelling); got != want {
				t.Errorf("%q: got %v, %v", spelling, got, err)
			}
		}
	}
	for _, name := range []string{"", "stable", "4.17", "ocp:", "ocp:4.19", "4.17.0-okd-scos.0/../x", "4.17.0-okd-.."} {
		_, err := Parse(name)
		wantError(t, err, report.KindConfig, "not a valid release name")
	}
	_, err := Parse("4.19.3")
	wantError(t, err, report.KindConfig, "use ocp:4.19.3")
}

func TestFromInstaller(t *testing.T) {
	for _, c := range [][3]string{
		{"4.17.0-okd-scos.0", "quay.io/okd/scos-release@sha256:ab", "4.17.0-okd-scos.0"},
		{"unreleased-master", "registry.test:5000/okd:4.18.0-okd-scos.10", "4.18.0-okd-scos.10"},
		{"4.19.3", "quay.io/openshift-release-dev/ocp-release@sha256:ab", "ocp:4.19.3"},
		{"4.19.3", "registry.test:5000/mirror@sha256:ab", "ocp:4.19.3"},
		{"v1.4.19", "registry.ci.openshift.org/origin/release:4.19", ""},
	} {
		if got, ok := FromInstaller(c[0], c[1]); got.Name != c[2] || ok != (c[2] != "") {
			t.Errorf("%q: got %v, %v", c, got, ok)
		}
	}
}

func TestResolve(t *testing.T) {
	s := newSite(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/latest":
			http.Redirect(w, r, "/moved/latest", http.StatusMovedPermanently)
		case "/moved/latest":
			http.Redirect(w, r, "/moved/tag/5.0.0-okd-scos.8", http.StatusFound)
		case "/stable/release.txt", "/stable-4.19/release.txt":
			serve(w, r, "Client tools for OpenShift\n---\nName:           4.19.3\r\nDigest: sha256:ab\n")
		default:
			t.Errorf("got an unexpected request for %s", r.URL)
		}
	})
	s.BaseURL += "/"
	for spec, want := range map[string]string{
		"": "5.0.0-okd-scos.8", "Stable": "5.0.0-okd-scos.8", "ocp:stable": "ocp:4.19.3", "ocp:stable-4.19": "ocp:4.19.3",
		"ocp:4.18.1": "ocp:4.18.1", "4.17.0-okd-scos.0": "4.17.0-okd-scos.0",
	} {
		if got, err := s.Resolve(t.Context(), spec); got.Name != want {
			t.Errorf("%q: got %v, %v", spec, got, err)
		}
	}
}

func TestResolveErrors(t *testing.T) {
	for _, c := range []struct {
		spec, redirect string
		kind           report.Kind
		want           string
	}{
		{"stable", "/tag/5.1.0-okd-scos.ec.6", report.KindConfig, "preview"},
		{"stable", "/tag/nightly", report.KindHost, "does not redirect"},
		{"stable", "/latest", report.KindHost, "too many redirects"},
		{"stable", "/login", report.KindHost, "does not redirect"},
		{"ocp:stable", "/login", report.KindHost, "does not name an OCP release"},
	} {
		s := newSite(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/login" {
				http.Redirect(w, r, c.redirect, http.StatusFound)
			}
		})
		_, err := s.Resolve(t.Context(), c.spec)
		wantError(t, err, c.kind, c.want)
	}
}

func TestUpstreamLayout(t *testing.T) {
	for release, want := range map[Release]string{
		{"4.17.0-okd-scos.0", 4, 17}: "https://github.com/okd-project/okd/releases/download/4.17.0-okd-scos.0",
		{"ocp:5.0.1", 5, 0}:          "https://mirror.openshift.com/pub/openshift-v5/x86_64/clients/ocp/5.0.1",
	} {
		if got, err := new(Store).filesURL(release); err != nil || got.String() != want {
			t.Errorf("got %v, %v", got, err)
		}
	}
	if got := "linux" + archSuffix("amd64") + " linux" + archSuffix("arm64"); got != "linux linux-arm64" {
		t.Errorf("got %s", got)
	}
}

func TestDiskImage(t *testing.T) {
	sum := strings.Repeat("a", 64)
	stream := func(arch, format, sha string) []byte {
		return []byte(`{"architectures":{"` + arch + `":{"artifacts":{"qemu":{"release":"1","formats":{"` + format +
			`":{"disk":{"location":"there","sha256":"` + sha + `","uncompressed-sha256":"b"}}}}}}}}`)
	}
	for _, format := range []string{"qcow2.xz", "qcow2.gz"} {
		if got, err := DiskImage(stream("x86_64", format, sum)); got != (Artifact{"there", sum, "b"}) {
			t.Errorf("%s: got %v, %v", format, got, err)
		}
	}
	for _, bad := range [][]byte{nil, stream("s390x", "qcow2.xz", sum), stream("x86_64", "raw.xz", sum), stream("x86_64", "qcow2.xz", "")} {
		_, err := DiskImage(bad)
		wantError(t, err, report.KindConfig, "installer")
	}
}
