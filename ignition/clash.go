package ignition

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/upikit/upikit/report"
)

// claims maps each file name and object in use to where it came from. The bootstrap node copies
// all manifests into one directory and creates each object once, so a second would be lost.
type claims map[string]string

func (c claims) add(m Manifest, origin string) error {
	if m.Name != filepath.Base(m.Name) || strings.HasPrefix(m.Name, ".") || !installerReads(m.Name) {
		return report.Errorf(report.KindConfig, "%s: the installer would ignore a manifest named %q", origin, m.Name).
			WithRemedy("Give it a plain name that ends in .yaml, .yml or .json and does not start with a dot.")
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
				WithRemedy("Remove or rename your object. Change one of the installer's own with oc once the cluster is up.")
		}
		c[o.identity()] = origin
	}
	return nil
}

func generatedManifests(dir string) (claims, error) {
	taken := claims{}
	for _, sub := range []string{"manifests", "openshift"} {
		entries, err := os.ReadDir(filepath.Join(dir, sub))
		if err != nil {
			return nil, report.Errorf(report.KindOther, "openshift-install ended well but made no manifests: %w", err).WithRemedy(installerRemedy)
		}
		for _, entry := range entries {
			origin := "the installer's " + sub + "/" + entry.Name()
			taken[entry.Name()] = origin
			// The installer's files are not ours to judge: one that cannot be read only keeps its name.
			data, _ := os.ReadFile(filepath.Join(dir, sub, entry.Name()))
			objects, _, _ := readObjects(origin, data)
			for _, o := range objects {
				taken[o.identity()] = origin
			}
		}
	}
	return taken, nil
}
