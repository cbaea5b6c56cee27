package serve

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
)

func TestRenderedRefusesALinkIntoAuth(t *testing.T) {
	dir := t.TempDir()
	files, err := openRendered(dir, testPlan("127.0.0."), slog.New(slog.DiscardHandler))
	must(t, err)
	defer files.close()
	must(t, os.Mkdir(filepath.Join(dir, "auth"), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "auth", "kubeconfig"), nil, 0o600))
	must(t, os.Symlink("auth/kubeconfig", filepath.Join(dir, "master.ign")))
	if _, err := files.open("master.ign"); err == nil {
		t.Error("the link was followed")
	}
	must(t, os.WriteFile(filepath.Join(dir, "worker.ign"), nil, 0o600))
	late, err := files.open("worker.ign")
	must(t, err)
	late.Close()
}
