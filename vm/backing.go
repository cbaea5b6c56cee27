package vm

import (
	"encoding/binary"
	"os"
	"path/filepath"
)

// backingFile reads the path of the backing file from a qcow2 header. It returns "" if the file does not exist, is not
// a qcow2 image or has no backing file.
func backingFile(path string) (string, error) {
	info, err := os.Stat(path)
	if os.IsNotExist(err) || (err == nil && (!info.Mode().IsRegular() || info.Size() < headerSize)) {
		return "", nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var start header
	if _, err := file.ReadAt(start[:], 0); err != nil || !start.isQcow2() {
		return "", err
	}
	const longestName = 1023
	offset := binary.BigEndian.Uint64(start[8:])
	name := make([]byte, min(binary.BigEndian.Uint32(start[16:]), longestName))
	if offset == 0 {
		return "", nil
	}
	if _, err := file.ReadAt(name, int64(offset)); err != nil || filepath.IsAbs(string(name)) {
		return string(name), err
	}
	return filepath.Join(filepath.Dir(path), string(name)), nil
}
