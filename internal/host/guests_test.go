package host

import (
	"os"
	"path/filepath"
	"testing"
)

func TestMayRunDomainOf(t *testing.T) {
	dir := t.TempDir()
	status := filepath.Join(dir, "renamed.xml")
	if err := os.WriteFile(status, []byte(`<domstatus><domain><metadata><node id="0a1b2c3d"/></metadata></domain></domstatus>`), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		dir, id string
		want    bool
	}{
		"its VM is running":               {dir, "0a1b2c3d", true},
		"another cluster's VM is running": {dir, "ffffffff", false},
		"libvirt has never run":           {filepath.Join(dir, "absent"), "0a1b2c3d", false},
		"the directory cannot be read":    {status, "0a1b2c3d", true},
	} {
		if got := MayRunDomainOf(c.dir, c.id); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
