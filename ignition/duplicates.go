package ignition

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/upikit/upikit/report"
)

// manifestIndex maps each file name and object identity to its source, to detect duplicates. The bootstrap node copies
// all manifests into one directory and creates each object once, so a duplicate would be lost.
type manifestIndex map[string]string

func (c manifestIndex) add(m Manifest, origin string) error {
	if m.Name != filepath.Base(m.Name) || strings.HasPrefix(m.Name, ".") || !installerReads(m.Name) {
		return report.Errorf(report.KindConfig, "%s: the installer would ignore a manifest named %q", origin, m.Name).
			WithRemedy("Use a file name that has no directory, does not start with a dot, and ends in .yaml, .yml or .json.")
	}
	if other, ok := c[m.Name]; ok {
		return report.Errorf(report.KindConfig, "%s and %s would both be installed as %s", origin, other, m.Name).
			WithRemedy("Rename your file.")
	}
	c[m.Name] = origin
	objects, _, err := readObjects(origin, m.Data)
	if err != nil {
		return err
	}
	for _, o := range objects {
		if other, ok := c[o.identity()]; ok {
			return report.Errorf(report.KindConfig, "%s and %s both define %s %q", origin, other, printable(o.Kind), o.Metadata.Name).
				WithRemedy("Remove or rename your object. To change an object that the installer creates, use oc after the cluster is installed.")
		}
		c[o.identity()] = origin
	}
	return nil
}

func generatedManifests(dir string) (manifestIndex, error) {
	taken := manifestIndex{}
	for _, sub := range []string{"manifests", "openshift"} {
		entries, err := os.ReadDir(filepath.Join(dir, sub))
		if err != nil {
			return nil, report.Errorf(report.KindOther, "openshift-install exited successfully but created no manifests: %w", err).WithRemedy(installerRemedy)
		}
		for _, entry := range entries {
			origin := "the installer's " + sub + "/" + entry.Name()
			taken[entry.Name()] = origin
			// Do not validate the installer's own files. If one cannot be read, only its name is recorded.
			data, _ := os.ReadFile(filepath.Join(dir, sub, entry.Name()))
			objects, _, _ := readObjects(origin, data)
			for _, o := range objects {
				taken[o.identity()] = origin
			}
		}
	}
	return taken, nil
}
