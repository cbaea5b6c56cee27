package vm

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"testing"

	"github.com/upikit/upikit/internal/testenv"
	"github.com/upikit/upikit/report"
)

func TestBaseDraft(t *testing.T) {
	if !testenv.InNamespace(t) {
		return
	}
	d := newDaemon(t)
	ctx := t.Context()
	image := must(io.ReadAll(bootImage(t)))(t)
	if _, err := d.DraftBase(ctx, "default"); err == nil {
		t.Fatal("a draft was created in a pool that does not exist")
	}
	ok(t, d.EnsurePool(ctx, "default"))
	newDraft := func(content []byte) *BaseDraft {
		draft := must(d.DraftBase(ctx, "default"))(t)
		t.Cleanup(func() { draft.File.Close() })
		must(draft.File.Write(content))(t)
		return draft
	}

	abandoned := newDraft(image)
	equal(t, len(must(os.ReadDir(imagesDir))(t)), 0)
	wantError(t, abandoned.Publish(ctx, "../escaped"), report.KindConfig, "invalid volume name")
	ok(t, abandoned.File.Close())
	wantIs(t, abandoned.Publish(ctx, baseName), fs.ErrClosed)
	equal(t, len(must(os.ReadDir(imagesDir))(t)), 0)

	// Each caller ends up with the whole image, whether it publishes first, loses, or only uploads.
	drafts := make(chan *BaseDraft, 3)
	for range cap(drafts) {
		drafts <- newDraft(image)
	}
	close(drafts)
	runConcurrently(t, func() error {
		if draft := <-drafts; draft != nil {
			_ = draft.Publish(ctx, baseName)
		}
		_, err := d.EnsureBase(ctx, "default", baseName, bytes.NewReader(image), int64(len(image)), nil)
		return err
	})
	equal(t, bytes.Equal(must(os.ReadFile(basePath))(t), image), true)
	ok(t, d.DeleteVolume(ctx, "default", baseName))

	ok(t, newDraft(image).Publish(ctx, baseName))
	d.wantBase(t, "default", true)
	equal(t, must(os.Stat(basePath))(t).Mode(), 0o444)
	must(d.EnsureBase(ctx, "default", baseName, bytes.NewReader(image), int64(len(image)), func(int64) { t.Error("uploaded again") }))(t)
	must(d.EnsureVolume(ctx, "default", Volume{Name: "overlay.qcow2", SizeGiB: 2, Backing: basePath}))(t)

	wantIs(t, newDraft([]byte("other")).Publish(ctx, baseName), fs.ErrExist)
	equal(t, bytes.Equal(must(os.ReadFile(basePath))(t), image), true)
}
