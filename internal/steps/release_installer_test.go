package steps

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestInstallerMustBeOfAnX86Release(t *testing.T) {
	for architecture, refused := range map[string]bool{"amd64": false, "multi": false, "unknown": false, "arm64": true, "s390x": true} {
		path := filepath.Join(t.TempDir(), "openshift-install")
		script := "#!/bin/sh\necho $0 4.19.3; echo release image example/release; echo release architecture " + architecture + "\n"
		if err := os.WriteFile(path, []byte(script), 0o700); err != nil {
			t.Fatal(err)
		}
		_, err := installerVersion(t.Context(), path)
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), architecture+" machines") {
			t.Errorf("%s: got %v", architecture, err)
		}
	}
}
