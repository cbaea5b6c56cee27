package steps

import (
	"context"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/fleet"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// The base volume is shared by every cluster of its release, so the step has no Undo.
func (w *World) image() engine.Step {
	return engine.Step{
		ID: "image", Title: "Fetch and store the boot image", Needs: []string{"release"}, Kind: report.KindHost,
		Check: func(ctx context.Context) engine.Result {
			return engine.Merge(w.checking(w.checkImage)(ctx), w.checkLive())
		},
		Apply: func(ctx context.Context) error {
			both, ctx := errgroup.WithContext(ctx)
			both.Go(func() error { return w.applyLive(ctx) })
			both.Go(func() error { return w.acting(w.applyImage)(ctx) })
			return both.Wait()
		},
	}
}

// osImageStream is "" for the release's default.
func (w *World) osImageStream() string {
	if w.Install == nil {
		return ""
	}
	return w.Install.OSImageStream
}

// streamJSON is the installer's list of boot images.
func (w *World) streamJSON(ctx context.Context) ([]byte, error) {
	return w.installer("image").StreamJSON(ctx, w.osImageStream())
}

// streamSource changes whenever that list would.
func (w *World) streamSource() string {
	pinned := w.State.Record().Release
	if stream := w.osImageStream(); stream != "" {
		return digest(pinned.Name, pinned.Image, stream)
	}
	return digest(pinned.Name, pinned.Image)
}

// imageSource changes whenever another image would be chosen.
func (w *World) imageSource() string {
	if w.Lab.Image == "" {
		return w.streamSource()
	}
	if info, err := os.Stat(w.Lab.Image); err == nil {
		return digest(w.Lab.Image, info.ModTime().UTC().String())
	}
	return digest(w.Lab.Image)
}

func (w *World) checkImage(ctx context.Context, hypervisor *fleet.Fleet) (engine.Result, error) {
	record := w.State.Record()
	if !record.Plan.NeedsImage() {
		return engine.Done(), nil
	}
	if record.Image.Volume == "" {
		return engine.Pending("store the boot image in pool %s", record.Libvirt.Pool), nil
	}
	if !record.Generation.Frozen() && record.Image.Source != w.imageSource() {
		return engine.Drifted("another boot image is asked for"), nil
	}
	_, complete, err := hypervisor.Base(ctx, record.Libvirt.Pool, record.Image.Volume)
	if !complete {
		return engine.Drifted("the base volume %s is gone", record.Image.Volume), err
	}
	return engine.Done(), err
}

func (w *World) applyImage(ctx context.Context, hypervisor *fleet.Fleet) error {
	record := w.State.Record()
	if !record.Plan.NeedsImage() {
		return nil
	}
	if err := hypervisor.EnsurePool(ctx, record.Libvirt.Pool, ""); err != nil {
		return err
	}
	image, err := w.fetchImage(ctx)
	if err != nil {
		return err
	}
	const gib = 1 << 30
	base := state.Image{Source: w.imageSource(), Volume: "upikit-base-" + image.SHA256[:16] + ".qcow2", SizeGiB: int((image.VirtualSize + gib - 1) / gib)}
	if record.Generation.Frozen() && record.Image.Volume != "" && base.Volume != record.Image.Volume {
		return report.Errorf(report.KindHost, "the nodes' base volume %s is gone, and the boot image is now another", record.Image.Volume).
			WithRemedy("Name the earlier image in lab.yaml, or run `upikit rebuild` for a new install.")
	}
	for _, node := range record.Plan.Nodes {
		if !node.Installs() && node.DiskGiB < base.SizeGiB {
			return report.Errorf(report.KindConfig, "the %d GiB disk of %s cannot hold the boot image", node.DiskGiB, node.Name).
				WithRemedy("Give every node in lab.yaml a disk of at least %dGi.", base.SizeGiB)
		}
	}
	if err := w.upload(ctx, image, base.Volume); err != nil {
		return err
	}
	return w.State.Update(func(r *state.Record) { r.Image = base })
}

func (w *World) fetchImage(ctx context.Context) (release.Image, error) {
	if w.Lab.Image != "" {
		return w.Cache.Image(ctx, release.Artifact{Location: w.Lab.Image})
	}
	stream, err := w.streamJSON(ctx)
	if err != nil {
		return release.Image{}, err
	}
	artifact, err := release.DiskImage(stream)
	if err != nil {
		return release.Image{}, err
	}
	return w.Cache.Image(ctx, artifact)
}

func (w *World) upload(ctx context.Context, image release.Image, volume string) error {
	hypervisor, err := w.home()
	if err != nil {
		return err
	}
	file, err := os.Open(image.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	uploaded := false
	tell := func(done int64, finished bool) {
		w.Emit(report.Event{Type: report.EventTransfer, Transfer: &report.Transfer{Name: volume, Done: done, Total: image.Size, Finished: finished}})
	}
	_, err = hypervisor.EnsureBase(ctx, w.State.Record().Libvirt.Pool, volume, file, image.Size, func(done int64) {
		uploaded = true
		tell(done, false)
	})
	if err == nil && uploaded {
		tell(image.Size, true)
	}
	return err
}
