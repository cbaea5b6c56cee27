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

// manifestDigests maps the path of each manifest, relative to the installer's directory, to its digest.
type manifestDigests map[string]string

func digestManifests(dir string) (manifestDigests, error) {
	found := manifestDigests{}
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
			found[name], err = state.DigestFile(filepath.Join(dir, name))
			if err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

func (s manifestDigests) digest() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(s)) {
		parts = append(parts, name, s[name])
	}
	return state.Digest(parts...)
}

// reapplyEdits records the digests of the manifests that the installer wrote in dir. It then applies to dir the
// additions, changes and deletions that the user made in the previous generation.
func (m Manifests) reapplyEdits(old, next state.GenerationPaths, dir string) error {
	fresh, err := digestManifests(dir)
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(fresh)
	if err != nil {
		return err
	}
	if err := state.WriteFile(next.ManifestChecksums(), encoded, 0o600); err != nil || old == next {
		return err
	}
	var written manifestDigests
	stored, readErr := os.ReadFile(old.ManifestChecksums())
	edited, sumErr := digestManifests(old.Manifests())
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
		if err := reapplyEdit(filepath.Join(old.Manifests(), name), filepath.Join(dir, name), edited[name] == ""); err != nil {
			return err
		}
		if fresh[name] == written[name] {
			m.Report.Note(stepid.Manifests, "kept your edit of %s", name)
		} else {
			m.Report.Warn(warning.ManifestEditKept, "kept your edit of "+name+", but the installer now generates different content for that file",
				"Check that the file is still correct, especially if it contains a certificate: "+filepath.Join(next.Manifests(), name))
		}
	}
	return nil
}

func reapplyEdit(from, to string, deleted bool) error {
	if deleted {
		return os.RemoveAll(to)
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o600)
}

// ManifestsDigest returns a digest of the current manifests, or "" if they cannot be read.
func (s Sources) ManifestsDigest() string {
	current, err := digestManifests(s.State.Current().Manifests())
	if err != nil {
		return ""
	}
	return current.digest()
}

// editedSinceConfigs reports whether the manifests were edited after the role configs were created. It returns false
// once a node has booted, because an edit can no longer take effect.
func (s Sources) editedSinceConfigs() bool {
	generation := s.State.Record().Generation
	return !generation.AnyNodeBooted() && generation.ConfigsFrom != s.ManifestsDigest()
}
