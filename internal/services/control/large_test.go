package control

import (
	"os"
	"path/filepath"
	"testing"
)

func TestPublishLarge(t *testing.T) {
	dir := newDir(t)
	sources := t.TempDir()
	for _, content := range []string{"one", "another"} {
		source := filepath.Join(sources, content)
		must(t, os.WriteFile(source, []byte(content), 0o644))
		if dir.IsPublished(RootfsFile, source) {
			t.Errorf("%s is reported as published too early", content)
		}
		must(t, dir.PublishLarge(RootfsFile, source))
		if data, err := dir.Published(RootfsFile); err != nil || string(data) != content || !dir.IsPublished(RootfsFile, source) {
			t.Errorf("got %q, %v", data, err)
		}
		// A source on another file system is copied like this.
		must(t, copyWithTime(source, dir.path(sharedName, KernelFile)))
		if !dir.IsPublished(KernelFile, source) {
			t.Errorf("a copy of %s is not reported as published", content)
		}
	}
}
