package control

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestReportFormats(t *testing.T) {
	dir := Dir(filepath.Join(t.TempDir(), "serve"))
	if err := dir.WriteProgress(Progress{}); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("with no directory: %v", err)
	}
	for stored, replaced := range map[string]bool{`{"version": 1, "rep`: true, `{"version": 2, "report": []}`: false} {
		if err := errors.Join(dir.writeShared(clusterStatusName, []byte(stored)), dir.WriteProgress(Progress{Command: "up"})); err != nil {
			t.Fatal(err)
		}
		if got, err := dir.Report(); err == nil || got.Progress.Command != "up" {
			t.Errorf("%s: got %+v, %v", stored, got, err)
		}
		err := dir.WriteClusterStatus(ClusterStatus{})
		if now, _ := os.ReadFile(dir.path(sharedName, clusterStatusName)); (err == nil) != replaced || (string(now) != stored) != replaced {
			t.Errorf("%s became %s: %v", stored, now, err)
		}
	}
}
