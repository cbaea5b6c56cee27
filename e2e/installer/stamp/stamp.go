// Package stamp stores a release's identity at the end of the stand-in installer's executable, so that a copy reports
// the same release wherever it is unpacked.
package stamp

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
)

// A trailer is the JSON, its length in four bytes, then magic, which names the format.
const (
	magic    = "rig-release-v1"
	tailSize = int64(4 + len(magic))
)

// Release is the release information that is compiled into a real installer.
type Release struct {
	Version string          `json:"version"`
	Image   string          `json:"image"`
	Stream  json.RawMessage `json:"stream"`
}

// Trailer returns the bytes to append to the installer.
func (r Release) Trailer() ([]byte, error) {
	data, err := json.Marshal(r)
	if err != nil {
		return nil, fmt.Errorf("encode the release stamp: %w", err)
	}
	return append(binary.BigEndian.AppendUint32(data, uint32(len(data))), magic...), nil
}

// Read overwrites r with the trailer of a file, or leaves r unchanged if the file has none.
func (r *Release) Read(file io.ReaderAt, size int64) error {
	if size < tailSize {
		return nil
	}
	tail := make([]byte, tailSize)
	if _, err := file.ReadAt(tail, size-tailSize); err != nil {
		return fmt.Errorf("read the release stamp: %w", err)
	}
	if string(tail[4:]) != magic {
		return nil
	}
	length := int64(binary.BigEndian.Uint32(tail))
	if err := json.NewDecoder(io.NewSectionReader(file, size-tailSize-length, length)).Decode(r); err != nil {
		return fmt.Errorf("decode the release stamp: %w", err)
	}
	return nil
}
