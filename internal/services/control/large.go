package control

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// PublishLarge is like Publish for a large file that is world-readable and never changes. It creates a hard link,
// or copies the file if it is on another file system.
func (d Dir) PublishLarge(name, source string) error {
	if err := checkName(name); err != nil || d.IsPublished(name, source) {
		return err
	}
	if err := d.createFor(name); err != nil {
		return err
	}
	// Use a fixed name, so that temporary files from killed commands do not accumulate.
	staged := d.path(sharedName, name+".staged")
	if err := os.Remove(staged); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	defer os.Remove(staged)
	if os.Link(source, staged) != nil {
		if err := copyWithTime(source, staged); err != nil {
			return err
		}
	}
	return os.Rename(staged, d.path(sharedName, name))
}

// IsPublished reports whether PublishLarge has published this source. It compares the size and modification time.
func (d Dir) IsPublished(name, source string) bool {
	want, sourceErr := os.Stat(source)
	have, err := os.Stat(d.path(sharedName, name))
	return sourceErr == nil && err == nil && have.Size() == want.Size() && have.ModTime().Unix() == want.ModTime().Unix()
}

func copyWithTime(source, target string) error {
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	out, err := os.Create(target)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Chmod(0o644), out.Sync(), out.Close(), os.Chtimes(target, info.ModTime(), info.ModTime()))
}
