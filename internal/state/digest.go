package state

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Digest returns a SHA-256 digest of the parts. The record stores such digests to detect changed inputs.
func Digest(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// DigestFiles returns a digest of the contents of files and directories. It skips hidden files and editor backups in
// directories. The paths are not part of the digest, so the files can be moved.
func DigestFiles(paths ...string) (string, error) {
	var sums []string
	for _, root := range paths {
		root, err := filepath.EvalSymlinks(root)
		if err != nil {
			return "", err
		}
		err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			if path != root && (strings.HasPrefix(entry.Name(), ".") || strings.HasSuffix(entry.Name(), "~")) {
				if entry.IsDir() {
					return filepath.SkipDir
				}
				return nil
			}
			if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
				return err
			}
			sum, err := DigestFile(path)
			sums = append(sums, sum)
			return err
		})
		if err != nil {
			return "", err
		}
	}
	return Digest(sums...), nil
}

// DigestFile returns the SHA-256 digest of a file.
func DigestFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return hex.EncodeToString(sum.Sum(nil)), err
}
