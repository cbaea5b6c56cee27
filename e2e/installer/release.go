package main

import (
	"encoding/json"
	"io"
	"os"
	"strings"

	"github.com/upikit/upikit/e2e/installer/stamp"
)

// ownRelease reads the stamp that `site pack` appended to this program. Without a stamp, it returns the rig's release
// with checksums that match no image.
func ownRelease() (stamp.Release, error) {
	zeros := strings.Repeat("0", 64)
	release := stamp.Release{
		Version: stamp.Tag,
		Image:   stamp.Repository + "@sha256:" + zeros,
		Stream:  stamp.Stream(stamp.Artifact{Location: "http://releases.rig.test/guest.qcow2.gz", SHA256: zeros}, zeros, stamp.Live{}),
	}
	path, err := os.Executable()
	if err != nil {
		return release, err
	}
	file, err := os.Open(path)
	if err != nil {
		return release, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return release, err
	}
	err = release.Read(file, info.Size())
	return release, err
}

func printStream(w io.Writer, release stamp.Release) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(release.Stream)
}
