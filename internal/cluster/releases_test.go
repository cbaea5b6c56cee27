package cluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/upikit/upikit/internal/assets/signature/signaturetest"
	"github.com/upikit/upikit/report"
)

func TestReleasesMarksPreviewsAndBadReleases(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<a href="4.22.0-okd-scos.3/"> <a href="5.0.0-okd-scos.ec.1/"> <a href="4.22.0-okd-scos.4/">`)
	}))
	defer site.Close()
	o := Options{Lab: filepath.Join(t.TempDir(), "lab.yaml"), StateDir: t.TempDir(), CacheDir: t.TempDir()}
	writeTestFile(t, o.Lab, "releaseURL: "+site.URL)
	got, err := Releases(t.Context(), o, "")
	if len(got) != 3 || !strings.Contains(got[1].Defect, "CRI-O") {
		t.Fatalf("got %+v, %v", got, err)
	}
	want := []report.Release{
		{Name: "5.0.0-okd-scos.ec.1", Version: "5.0", Preview: true},
		{Name: "4.22.0-okd-scos.4", Version: "4.22", KnownBad: true, Defect: got[1].Defect},
		{Name: "4.22.0-okd-scos.3", Version: "4.22"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
	if got, err := Releases(t.Context(), o, "4.22"); !slices.Equal(got, want[1:]) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestSignaturesAreVerifiedOnlyBeforeAnInstall(t *testing.T) {
	image := "registry.test/release@sha256:" + strings.Repeat("a", 64)
	signer, err := signaturetest.NewSigner()
	if err != nil {
		t.Fatal(err)
	}
	good, err := signer.Sign(image)
	if err != nil {
		t.Fatal(err)
	}
	var served atomic.Pointer[[]byte]
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if signature := served.Load(); signature != nil && r.URL.Path == "/signatures/"+signaturetest.Path(image, 1) {
			_, _ = w.Write(*signature)
			return
		}
		http.NotFound(w, r)
	}))
	defer site.Close()
	l := newMemoryLab(t, "workers: {count: 0}\nsignatures: {keys: [key.asc]}\nreleaseURL: "+site.URL+"\n")
	writeTestFile(t, l.labPath("key.asc"), string(signer.PublicKey()))
	installer, err := os.ReadFile(l.labPath("openshift-install"))
	if err != nil {
		t.Fatal(err)
	}
	writeTestFile(t, l.labPath("openshift-install"), strings.ReplaceAll(string(installer), "registry.test/release", image))
	wantRefusal := func(command string) {
		t.Helper()
		if err := l.run(command); !strings.Contains(fmt.Sprint(err), "has a bad signature") {
			t.Fatalf("%s: got %v", command, err)
		}
	}
	wantSilence := func(command string) {
		t.Helper()
		l.wantOutput()
		l.must(command)
		if output := strings.Join(l.output, "\n"); strings.Contains(output, "release-signature") {
			t.Errorf("%s warned:\n%s", command, output)
		}
	}

	damaged := good[:len(good)-1]
	served.Store(&damaged)
	wantRefusal("up")
	wantRefusal("up")
	served.Store(nil)
	l.must("up")
	l.wantOutput("warning [release-signature]", "there is no signature in "+site.URL+"/signatures")

	t.Log("a cluster that has booted is not checked again, but a rebuild is")
	served.Store(&damaged)
	wantSilence("up")
	wantRefusal("rebuild")
	served.Store(&good)
	wantSilence("rebuild")
	l.wantOutput("is signed with key")

	t.Log("the good signature was saved for a host that is offline")
	site.Close()
	wantSilence("rebuild")
	l.wantOutput("is signed with key")
}
