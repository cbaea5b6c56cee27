package assets

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/internal/warning"
)

// sums maps each manifest, by its path beneath the installer's directory, to its digest.
type sums map[string]string

func sumManifests(dir string) (sums, error) {
	found := sums{}
	for _, sub := range []string{"manifests", "openshift"} {
		entries, err := os.ReadDir(filepath.Join(dir, sub))
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			name := filepath.Join(sub, entry.Name())
			if entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || strings.HasSuffix(name, "~") {
				continue
			}
			if found[name], err = state.DigestFile(filepath.Join(dir, name)); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

func (s sums) digest() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(s)) {
		parts = append(parts, name, s[name])
	}
	return state.Digest(parts...)
}

// keepEdits notes what the installer wrote in dir, and then repeats there what a person added,
// changed or deleted in the generation before.
func (m Manifests) keepEdits(old, next state.GenerationPaths, dir string) error {
	fresh, err := sumManifests(dir)
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(fresh)
	if err != nil {
		return err
	}
	if err := state.WriteFile(next.Sums(), encoded, 0o600); err != nil || old == next {
		return err
	}
	var written sums
	stored, readErr := os.ReadFile(old.Sums())
	edited, sumErr := sumManifests(old.Manifests())
	if errors.Is(readErr, fs.ErrNotExist) || errors.Is(sumErr, fs.ErrNotExist) {
		return nil
	}
	if err := errors.Join(readErr, sumErr, json.Unmarshal(stored, &written)); err != nil {
		return err
	}
	names := maps.Clone(written)
	maps.Copy(names, edited)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if edited[name] == written[name] {
			continue
		}
		if err := repeatEdit(filepath.Join(old.Manifests(), name), filepath.Join(dir, name), edited[name] == ""); err != nil {
			return err
		}
		if fresh[name] == written[name] {
			m.Report.Note(stepid.Manifests, "kept your edit of %s", name)
		} else {
			m.Report.Warn(warning.ManifestEditKept, "your edit of "+name+" is kept, though the installer now writes that file differently",
				"Check it, above all if it holds a certificate: "+filepath.Join(next.Manifests(), name))
		}
	}
	return nil
}

func repeatEdit(from, to string, deleted bool) error {
	if deleted {
		return os.RemoveAll(to)
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o600)
}

// ManifestsDigest covers the manifests as they are now. It is "" where they cannot be read.
func (s Sources) ManifestsDigest() string {
	current, err := sumManifests(s.State.Current().Manifests())
	if err != nil {
		return ""
	}
	return current.digest()
}

// editedSinceConfigs says that the role configs lack an edit which can still reach the nodes.
func (s Sources) editedSinceConfigs() bool {
	generation := s.State.Record().Generation
	return !generation.AnyNodeBooted() && generation.ConfigsFrom != s.ManifestsDigest()
}
