package release

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"path"

	"github.com/klauspost/compress/gzip"
)

// maxProgram is some times the size of openshift-install, the largest.
const maxProgram = 4 << 30

// extract writes one program of a .tar.gz to target. No path, link or mode in the archive reaches the disk.
func extract(archive io.Reader, name, target string) error {
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return damaged(err)
	}
	members := tar.NewReader(unzipped)
	// oc and kubectl are one file, and tar stores its bytes under whichever name came first.
	twin := map[string]string{"oc": "kubectl"}[name]
	haveTwin := false
	for {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return badf("the archive holds no program named %s", name)
		}
		if err != nil {
			return damaged(err)
		}
		member := path.Clean(header.Name)
		switch regular := header.Typeflag == tar.TypeReg && header.Size > 0; {
		case regular && (member == name || member == twin):
			if header.Size > maxProgram {
				return badf("%s is larger than %d GiB", member, maxProgram>>30)
			}
			if err := writeFile(target, members); err != nil || member == name {
				return damaged(err)
			}
			haveTwin = true
		case member == name && haveTwin && path.Clean(header.Linkname) == twin:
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
