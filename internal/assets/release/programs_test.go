package release

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/upikit/upikit/report"
)

func okd() Release { return Release{"4.17.0-okd-scos.0", 4, 17} }

// published returns the files that the upstream site would serve for one archive.
func published(r Release, archive, content, sum string) map[string]string {
	directory := "/download/" + r.Version() + "/"
	if r.IsOCP() {
		directory = "/" + r.Version() + "/"
	}
	name := archive + "-linux" + archSuffix(runtime.GOARCH) + "-" + r.Version() + ".tar.gz"
	return map[string]string{
		directory + name:            content,
		directory + "sha256sum.txt": digest("") + "  other-" + name + "\r\n" + strings.ToUpper(sum) + " *" + name + "\r\n",
	}
}

func TestInstallerIsDownloadedOnceAndReadableByAllUsers(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	archive := tarball("README.md=notes", "../escape=x", "/absolute=x", "./openshift-install=program")
	for _, release := range []Release{okd(), {"ocp:4.19.3", 4, 19}} {
		s := fileSite(t, published(release, "openshift-install", archive, digest(archive)))
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				other := &Store{Dir: s.Dir, BaseURL: s.BaseURL}
				if _, err := other.Installer(t.Context(), release); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		path, err := s.Installer(t.Context(), release)
		must(t, err)
		wantFile(t, path, "program")
		wantFiles(t, s.Store, 1)
		if n := s.requests.Load(); n != 2 {
			t.Errorf("%d requests", n)
		}
		for ; path != filepath.Dir(s.Dir); path = filepath.Dir(path) {
			if info, _ := os.Stat(path); info.Mode()&^fs.ModeDir != 0o755 {
				t.Errorf("%s is %v", path, info.Mode())
			}
		}
	}
}

func TestSitesDoNotShareEntries(t *testing.T) {
	dir := t.TempDir()
	for _, content := range []string{"one", "two"} {
		archive := tarball("oc=" + content)
		s := fileSite(t, published(okd(), "openshift-client", archive, digest(archive)))
		s.Dir = dir
		path, err := s.Client(t.Context(), okd())
		must(t, err)
		wantFile(t, path, content)
	}
}

func TestEachHostGetsItsOwnBuild(t *testing.T) {
	const directory = "/download/4.17.0-okd-scos.0/"
	files := map[string]string{}
	for arch, name := range map[string]string{
		"amd64": "openshift-client-linux-4.17.0-okd-scos.0.tar.gz", "arm64": "openshift-client-linux-arm64-4.17.0-okd-scos.0.tar.gz",
	} {
		files[directory+name] = tarball("oc=" + arch)
		files[directory+"sha256sum.txt"] += digest(files[directory+name]) + "  " + name + "\n"
	}
	s := fileSite(t, files)
	for _, s.arch = range []string{"amd64", "arm64"} {
		path, err := s.Client(t.Context(), okd())
		must(t, err)
		wantFile(t, path, s.arch)
	}
	_, err := s.Installer(t.Context(), okd())
	wantError(t, err, report.KindHost, "no build for this arm64 host")
}

func TestClientUnderEitherName(t *testing.T) {
	for _, archive := range []string{tarball("oc=program", "kubectl=>oc"), tarball("kubectl=program", "oc=>kubectl"), tarball("kubectl=another one", "oc=program")} {
		path, err := fileSite(t, published(okd(), "openshift-client", archive, digest(archive))).Client(t.Context(), okd())
		must(t, err)
		wantFile(t, path, "program")
	}
}

func TestBadArchivesAreNotCached(t *testing.T) {
	good := tarball("oc=program")
	link := tarball("oc->elsewhere")
	nested := tarball("../oc=program", "kubectl=x")
	for _, c := range [][3]string{
		{tarball("oc=tampered"), digest(good), "checksum mismatch"},
		{"<html>", digest(good), "checksum mismatch"},
		{"<html>", digest("<html>"), "damaged"},
		{good[:30], digest(good[:30]), "damaged"},
		{link, digest(link), "no program named oc"},
		{nested, digest(nested), "no program named oc"},
		{good, "", "no checksum"},
	} {
		s := fileSite(t, published(okd(), "openshift-client", c[0], c[1]))
		_, err := s.Client(t.Context(), okd())
		wantError(t, err, report.KindHost, c[2])
		wantFiles(t, s.Store, 0)
	}
}

func TestUnknownReleaseAndUnusableCache(t *testing.T) {
	s := fileSite(t, nil)
	_, err := s.Installer(t.Context(), okd())
	wantError(t, err, report.KindConfig, "404")
	_, err = s.Installer(t.Context(), Release{Name: "../.."})
	wantError(t, err, report.KindConfig, "not a valid release name")
	s.Dir = filepath.Join(s.Dir, "file")
	must(t, os.WriteFile(s.Dir, nil, 0o600))
	_, err = s.Installer(t.Context(), okd())
	wantError(t, err, report.KindHost, "--cache-dir")
	if n := s.requests.Load(); n != 1 {
		t.Errorf("%d requests", n)
	}
}
