package release

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"path"

	"github.com/klauspost/compress/gzip"
)

// maxProgramSize is several times the size of openshift-install, which is the largest program.
const maxProgramSize = 4 << 30

// extract writes one program from a .tar.gz archive to target. The paths, links and modes in the archive are never
// applied to the disk.
func extract(archive io.Reader, name, target string) error {
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return asBadContent(err)
	}
	members := tar.NewReader(unzipped)
	// oc and kubectl are one file, and tar stores its bytes under whichever name came first.
	alias := map[string]string{"oc": "kubectl"}[name]
	haveAlias := false
	for {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return badContentf("the archive contains no program named %s", name)
		}
		if err != nil {
			return asBadContent(err)
		}
		member := path.Clean(header.Name)
		switch regular := header.Typeflag == tar.TypeReg && header.Size > 0; {
		case regular && (member == name || member == alias):
			if header.Size > maxProgramSize {
				return badContentf("%s is larger than %d GiB", member, maxProgramSize>>30)
			}
			if err := writeFile(target, members); err != nil || member == name {
				return asBadContent(err)
			}
			haveAlias = true
		case member == name && haveAlias && path.Clean(header.Linkname) == alias:
			return nil
		}
	}
}

func writeFile(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
