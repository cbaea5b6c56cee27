package cluster

import (
	"io/fs"
	"path/filepath"

	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/report"
)

// writeAll writes files beneath out, for the person alone.
func writeAll(person host.Person, out string, files map[string][]byte) error {
	for name, data := range files {
		path, mode := filepath.Join(out, name), fs.FileMode(0o600)
		if filepath.Ext(name) == ".sh" {
			mode = 0o700
		}
		err := person.MakeDir(filepath.Dir(path))
		if err == nil {
			err = person.WriteFile(path, data, mode)
		}
		if err != nil {
			return report.Errorf(report.KindUsage, "cannot write into %s: %w", out, err).WithRemedy("Choose another --out.")
		}
	}
	return nil
}
