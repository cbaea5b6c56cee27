package imagecache

import (
	"errors"
	"strings"
)

// Holding is what the store has of one release or, with no Image, of none.
type Holding struct {
	Image, Name string
	// Bytes counts layers that releases share for each of them.
	Bytes int64
	// Whole says that every image is there.
	Whole bool

	files map[string]bool
}

// releaseParts is parts for a whole release.
func (s *Store) releaseParts(release Release, names map[string]bool) (whole bool) {
	whole = true
	for _, o := range release.images() {
		whole = s.parts(o, names) && whole
	}
	return whole
}

// Holds says whether the store has every image of a release.
func (s *Store) Holds(image string) bool {
	o, err := parseImage(image)
	if err != nil {
		return false
	}
	release, found := s.note(noteName(o))
	return found && s.releaseParts(release, map[string]bool{})
}

// Holdings sorts the store's files by release. It uses no network.
func (s *Store) Holdings() ([]Holding, error) {
	files, err := s.files()
	var holdings []Holding
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), notePrefix) || strings.HasSuffix(file.Name(), partialSuffix) {
			continue
		}
		if release, found := s.note(file.Name()); found {
			h := Holding{Image: release.Image, Name: release.Name, files: map[string]bool{file.Name(): true}}
			h.Whole = s.releaseParts(release, h.files)
			holdings = append(holdings, h)
		}
	}
	rest := Holding{files: map[string]bool{}}
	for _, file := range files {
		name, owned := strings.TrimSuffix(file.Name(), partialSuffix), false
		for i := range holdings {
			if holdings[i].files[name] {
				holdings[i].Bytes, owned = holdings[i].Bytes+file.Size(), true
			}
		}
		if !owned {
			rest.Bytes, rest.files[name] = rest.Bytes+file.Size(), true
		}
	}
	if len(rest.files) > 0 {
		holdings = append(holdings, rest)
	}
	return holdings, err
}

// Remove deletes a holding's files, but for those that the kept ones share.
func (s *Store) Remove(doomed Holding, kept []Holding) (err error) {
	for name := range doomed.files {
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
