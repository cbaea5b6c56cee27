package release

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"runtime"
	"strings"

	"github.com/upikit/upikit/internal/text/textfile"
	"github.com/upikit/upikit/report"
)

// Installer returns the path of the release's openshift-install, and downloads it if necessary.
func (s *Store) Installer(ctx context.Context, r Release) (string, error) {
	return s.program(ctx, r, "openshift-install", "openshift-install")
}

// Client returns the path of the release's oc, and downloads it if necessary.
func (s *Store) Client(ctx context.Context, r Release) (string, error) {
	return s.program(ctx, r, "openshift-client", "oc")
}

func (s *Store) program(ctx context.Context, r Release, archive, name string) (string, error) {
	r, err := Parse(r.Name) // Validate the name, because it becomes part of a path.
	if err != nil {
		return "", err
	}
	files, err := s.filesURL(r)
	if err != nil {
		return "", err
	}
	directory := s.programsDir(r, files)
	arch := s.hostArch()
	target := s.path("programs", directory, name)
	if isProgram(target) {
		return target, nil
	}
	err = s.withEntry(ctx, directory+"-"+name, func(e *entry) error {
		if isProgram(target) {
			return nil
		}
		file := fmt.Sprintf("%s-linux%s-%s.tar.gz", archive, archSuffix(arch), r.Version())
		list := files.JoinPath("sha256sum.txt")
		advice := s.siteAdvice("To download from a different server, set `releaseURL` in lab.yaml to a mirror.")
		want, err := s.publishedSum(ctx, list, file, advice)
		switch {
		case err != nil:
			return err
		case want == "" && arch != "amd64":
			return report.Errorf(report.KindHost, "the release has no build for this %s host: %s has no checksum for %s", arch, displayURL(list), file).
				WithRemedy("Choose a newer release, or run upikit on an x86-64 host.")
		case want == "":
			return report.Errorf(report.KindHost, "%s has no checksum for %s", displayURL(list), file).
				WithRemedy("Choose another release, or check `releaseURL` in lab.yaml. upikit does not use a file that it cannot verify.")
		}
		unpack := func(r io.Reader) error { return extract(r, name, e.staged()) }
		if _, err := s.download(ctx, e, files.JoinPath(file), want, advice, unpack); err != nil {
			return err
		}
		return e.publish(target, 0o755)
	})
	if err != nil {
		return "", fmt.Errorf("get %s for %s: %w", name, r.Name, err)
	}
	return target, nil
}

// programsDir returns the name of the cache directory for the programs that are downloaded from files.
func (s *Store) programsDir(r Release, files *url.URL) string {
	// A cache may be filled on one host and used on another.
	directory := r.Version() + archSuffix(s.hostArch())
	if s.BaseURL != "" {
		// A mirror supplies its own checksums, so its files are cached separately from the official ones.
		directory += "@" + digest(displayURL(files))[:12]
	}
	return directory
}

func (s *Store) hostArch() string { return cmp.Or(s.arch, runtime.GOARCH) }

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0 && info.Mode()&0o100 != 0
}

// archSuffix returns the architecture suffix of the archive names, which is empty for amd64. The builds for all
// architectures install the same x86-64 release.
func archSuffix(goarch string) string {
	if goarch == "amd64" {
		return ""
	}
	return "-" + goarch
}

// publishedSum downloads a checksum list and returns the checksum of file, or "" if the list does not have one.
func (s *Store) publishedSum(ctx context.Context, list *url.URL, file string, advice advice) (string, error) {
	web := s.newClient(advice)
	defer web.CloseIdleConnections()
	text, err := web.text(ctx, list)
	if err != nil {
		return "", err
	}
	text, _ = textfile.Decode([]byte(text))
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) == 2 && path.Base(strings.TrimPrefix(fields[1], "*")) == file && isSHA256(fields[0]) {
			return strings.ToLower(fields[0]), nil
		}
	}
	return "", nil
}

func isSHA256(text string) bool {
	return len(text) == 64 && strings.Trim(text, "0123456789abcdefABCDEF") == ""
}
