package assets

import (
	"context"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/report"
)

// Images is the task that downloads the boot image, the live system or both, depending on what the nodes need. It is
// never undone, because all clusters of a release share the base volume.
type Images struct {
	Sources
	Fleet machine.Fleet
}

// Check checks whether the required images are stored.
func (i Images) Check(ctx context.Context) engine.Result {
	return engine.Merge(i.checkImage(ctx), i.checkLive())
}

// Apply downloads the required images, and stores the boot image in the storage pool.
func (i Images) Apply(ctx context.Context) error {
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return i.applyLive(ctx) })
	both.Go(func() error { return i.applyImage(ctx) })
	return both.Wait()
}

// Download downloads the required images into the cache. It does not need libvirt.
func (i Images) Download(ctx context.Context) error {
	if err := i.applyLive(ctx); err != nil || !i.State.Record().Plan.NeedsImage() {
		return err
	}
	_, err := i.fetchImage(ctx)
	return err
}

// streamJSON returns the installer's list of boot images.
func (i Images) streamJSON(ctx context.Context) ([]byte, error) {
	return i.installer(stepid.Image).StreamJSON(ctx, i.Install.OSImageStream)
}

// StreamSource returns a digest that changes whenever the installer's list of boot images would change.
func (i Images) StreamSource() string {
	pinned := i.State.Record().Release
	if stream := i.Install.OSImageStream; stream != "" {
		return state.Digest(pinned.Name, pinned.Image, stream)
	}
	return state.Digest(pinned.Name, pinned.Image)
}

// ImageSource returns a digest that changes whenever a different boot image would be chosen.
func (i Images) ImageSource() string {
	if i.Lab.Image == "" {
		return i.StreamSource()
	}
	if info, err := os.Stat(i.Lab.Image); err == nil {
		return state.Digest(i.Lab.Image, info.ModTime().UTC().String())
	}
	return state.Digest(i.Lab.Image)
}

func (i Images) checkImage(ctx context.Context) engine.Result {
	record := i.State.Record()
	if !record.Plan.NeedsImage() {
		return engine.Done()
	}
	if record.Image.Volume == "" {
		return engine.Pending("store the boot image in storage pool %s", record.Libvirt.Pool)
	}
	if !record.Generation.AnyNodeBooted() && record.Image.Source != i.ImageSource() {
		return engine.Drifted("store the new boot image, because the requested image has changed")
	}
	hypervisor, err := i.Fleet.PrimaryHypervisor()
	if err != nil {
		return engine.Unknown(err)
	}
	_, complete, err := hypervisor.Base(ctx, record.Libvirt.Pool, record.Image.Volume)
	if err != nil {
		return engine.Unknown(err)
	}
	if !complete {
		return engine.Drifted("store the boot image again, because the base volume %s is missing", record.Image.Volume)
	}
	return engine.Done()
}

func (i Images) applyImage(ctx context.Context) error {
	record := i.State.Record()
	if !record.Plan.NeedsImage() {
		return nil
	}
	hypervisor, err := i.Fleet.PrimaryHypervisor()
	if err != nil {
		return err
	}
	if err := hypervisor.EnsurePool(ctx, record.Libvirt.Pool); err != nil {
		return err
	}
	image, err := i.fetchImage(ctx)
	if err != nil {
		return err
	}
	const gib = 1 << 30
	base := state.Image{Source: i.ImageSource(), Volume: layout.BaseVolume(image.SHA256), SizeGiB: int((image.VirtualSize + gib - 1) / gib)}
	if i.Lab.Image == "" {
		base.Release = record.Release.Name
	}
	if record.Generation.AnyNodeBooted() && record.Image.Volume != "" && base.Volume != record.Image.Volume {
		return report.Errorf(report.KindHost, "the nodes' base volume %s is missing, and cannot be restored because the boot image has changed", record.Image.Volume).
			WithRemedy("Set `image` in lab.yaml to the original boot image, or %s.", rebuildAdvice)
	}
	for _, node := range record.Plan.Nodes {
		if !node.Installs() && node.DiskGiB < base.SizeGiB {
			return report.Errorf(report.KindConfig, "the %d GiB disk of %s is too small for the boot image", node.DiskGiB, node.Name).
				WithRemedy("Set `disk` in lab.yaml to at least %dGi for every node.", base.SizeGiB)
		}
	}
	if err := i.upload(ctx, hypervisor, image, base.Volume); err != nil {
		return err
	}
	return i.State.Update(func(r *state.Record) { r.Image = base })
}

func (i Images) fetchImage(ctx context.Context) (release.Image, error) {
	if i.Lab.Image != "" {
		return i.Cache.Image(ctx, release.Artifact{Location: i.Lab.Image})
	}
	stream, err := i.streamJSON(ctx)
	if err != nil {
		return release.Image{}, err
	}
	artifact, err := release.DiskImage(stream)
	if err != nil {
		return release.Image{}, err
	}
	return i.Cache.Image(ctx, artifact)
}

func (i Images) upload(ctx context.Context, hypervisor machine.Hypervisor, image release.Image, volume string) error {
	file, err := os.Open(image.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	uploaded := false
	reportProgress := func(done int64, finished bool) {
		i.Report.Transfer(report.Transfer{Name: volume, Done: done, Total: image.Size, Finished: finished})
	}
	_, err = hypervisor.EnsureBase(ctx, i.State.Record().Libvirt.Pool, volume, file, image.Size, func(done int64) {
		uploaded = true
		reportProgress(done, false)
	})
	if err == nil && uploaded {
		reportProgress(image.Size, true)
	}
	return err
}
