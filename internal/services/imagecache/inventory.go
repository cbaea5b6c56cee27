package imagecache

import (
	"errors"
	"strings"
)

// StoredRelease describes the stored files of one release. If Image is empty, it describes the files that belong to no
// known release.
type StoredRelease struct {
	Image, Name string
	// Bytes is the size of the files. A layer that several releases share is counted in each of them.
	Bytes int64
	// Complete is true if every image of the release is stored.
	Complete bool

	files map[string]bool
}

// collectReleaseFiles is like collectImageFiles for every image of a release.
func (s *Store) collectReleaseFiles(release Release, names map[string]bool) (complete bool) {
	complete = true
	for _, o := range release.images() {
		complete = s.collectImageFiles(o, names) && complete
	}
	return complete
}

// HasRelease reports whether the store has every image of a release.
func (s *Store) HasRelease(image string) bool {
	o, err := parseImage(image)
	if err != nil {
		return false
	}
	release, found := s.loadRelease(releaseFileName(o))
	return found && s.collectReleaseFiles(release, map[string]bool{})
}

// Releases groups the store's files by release. It does not use the network.
func (s *Store) Releases() ([]StoredRelease, error) {
	files, err := s.files()
	var releases []StoredRelease
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), releaseFilePrefix) || strings.HasSuffix(file.Name(), partialSuffix) {
			continue
		}
		if release, found := s.loadRelease(file.Name()); found {
			h := StoredRelease{Image: release.Image, Name: release.Name, files: map[string]bool{file.Name(): true}}
			h.Complete = s.collectReleaseFiles(release, h.files)
			releases = append(releases, h)
		}
	}
	rest := StoredRelease{files: map[string]bool{}}
	for _, file := range files {
		name := strings.TrimSuffix(file.Name(), partialSuffix)
		owned := false
		for i := range releases {
			if releases[i].files[name] {
				releases[i].Bytes += file.Size()
				owned = true
			}
		}
		if !owned {
			rest.Bytes += file.Size()
			rest.files[name] = true
		}
	}
	if len(rest.files) > 0 {
		releases = append(releases, rest)
	}
	return releases, err
}

// Remove deletes the files of target, except for those that it shares with a release in kept.
func (s *Store) Remove(target StoredRelease, kept []StoredRelease) (err error) {
	for name := range target.files {
		shared := false
		for _, h := range kept {
			shared = shared || h.files[name]
		}
		if !shared {
			err = errors.Join(err, s.remove(name), s.remove(name+partialSuffix))
		}
	}
	return err
}
