package labconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestExpose(t *testing.T) {
	for written, want := range map[string]string{
		"{address: 192.0.2.1}":                       "{192.0.2.1 [80 443 6443]} []",
		"{address: 192.0.2.1, ports: [443, 53, 53]}": "{192.0.2.1 [53 443]} []",
		"{address: 192.0.2.1, ports: [22623]}":       "join as a node",
		"{address: 192.0.2.1, ports: [81]}":          "the cluster's keys",
		"{address: 192.0.2.1, ports: [5000]}":        "pull secret",
		"{address: 192.0.2.1, ports: [22]}":          "no service on that port",
		"{address: 192.0.2.1, ports: []}":            "list of ports to expose is empty",
		"{address: 0.0.0.0}":                         "not a unicast LAN address",
		"{ports: [80]}":                              "address to expose the cluster on is missing",
	} {
		path := filepath.Join(t.TempDir(), "lab.yaml")
		if err := os.WriteFile(path, []byte("expose: "+written), 0o600); err != nil {
			t.Fatal(err)
		}
		lab, findings := Load(path)
		if got := fmt.Sprint(lab.Expose, findings); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", written, got, want)
		}
	}
}
