package hostfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestForeignFilesAreNotModified(t *testing.T) {
	owner := Owner{Cluster: "okd", ID: "0a1b2c3d"}
	withContent := func(text string) func(string) error {
		return func(path string) error { return os.WriteFile(path, []byte(text), 0o600) }
	}
	for name, create := range map[string]func(string) error{
		"a user's file":  withContent("[Service]\n"),
		"empty":          withContent(""),
		"another id":     withContent("# upikit/v1 cluster=okd id=ffffffff\n"),
		"a newer format": withContent("# upikit/v2 cluster=okd id=0a1b2c3d\n"),
		"a masked unit":  func(path string) error { return os.Symlink(os.DevNull, path) },
	} {
		file := File{Path: filepath.Join(t.TempDir(), "file"), Owner: owner}
		if err := create(file.Path); err != nil {
			t.Fatal(err)
		}
		if err := file.Write(t.Context(), "new\n"); !errors.Is(err, ErrForeign) {
			t.Errorf("%s: Write returned %v", name, err)
		}
		if removed, err := file.Remove(); removed || err != nil {
			t.Errorf("%s: Remove returned %t, %v", name, removed, err)
		}
		if _, err := file.Read(); !errors.Is(err, ErrForeign) {
			t.Errorf("%s: Read returned %v", name, err)
		}
	}
}

func TestRemoveDeletesALeftoverTempFile(t *testing.T) {
	dir := t.TempDir()
	file := File{Path: filepath.Join(dir, "file"), Owner: Owner{Cluster: "okd", ID: "0a1b2c3d"}}
	if err := errors.Join(file.Write(t.Context(), "body\n"), os.WriteFile(tempPath(file.Path, file.Owner), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	if body, err := file.Read(); body != "body\n" || err != nil {
		t.Errorf("Read returned %q, %v", body, err)
	}
	removed, err := file.Remove()
	if left, _ := os.ReadDir(dir); !removed || err != nil || len(left) > 0 {
		t.Errorf("Remove returned %t, %v, and left %v", removed, err, left)
	}
}
