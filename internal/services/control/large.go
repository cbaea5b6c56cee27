package control

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// PublishLarge is Publish for a file that anyone may read and nobody changes. It is
// linked or, from another file system, copied.
func (d Dir) PublishLarge(name, source string) error {
	if err := checkName(name); err != nil || d.Holds(name, source) {
		return err
	}
	if err := d.createFor(name); err != nil {
		return err
	}
	// With a fixed name, what a killed command leaves does not pile up.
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

// Holds says whether PublishLarge has published this source, by its size and time.
func (d Dir) Holds(name, source string) bool {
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
