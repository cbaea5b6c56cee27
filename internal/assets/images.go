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
	"github.com/upikit/upikit/vm"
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
	artifact, err := i.imageArtifact(ctx)
	if err != nil {
		return err
	}
	_, err = i.Cache.Image(ctx, artifact)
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
	image, draft, err := i.fetchImage(ctx, hypervisor)
	if err != nil {
		return err
	}
	if draft != nil {
		defer draft.File.Close()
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
	if draft != nil {
		// Ignore the error: the upload checks the volume, and stores the image if it is not there.
		_ = draft.Publish(ctx, base.Volume)
		// An unpublished draft must not take the space that the upload needs.
		draft.File.Close()
	}
	if err := i.upload(ctx, hypervisor, image, base.Volume); err != nil {
		return err
	}
	return i.State.Update(func(r *state.Record) { r.Image = base })
}

// baseDrafter is a hypervisor that can store a base volume while the image is still being decompressed.
type baseDrafter interface {
	DraftBase(ctx context.Context, pool string) (*vm.BaseDraft, error)
}

var _ baseDrafter = (*vm.Hypervisor)(nil)

// fetchImage returns the verified boot image from the cache. If it could write the image to the storage pool on the way,
// it also returns that draft, which the caller must close.
func (i Images) fetchImage(ctx context.Context, hypervisor machine.Hypervisor) (release.Image, *vm.BaseDraft, error) {
	artifact, err := i.imageArtifact(ctx)
	if err != nil {
		return release.Image{}, nil, err
	}
	var draft *vm.BaseDraft
	if drafter, ok := hypervisor.(baseDrafter); ok {
		// Ignore the error: without a draft, the image is uploaded afterwards.
		draft, _ = drafter.DraftBase(ctx, i.State.Record().Libvirt.Pool)
	}
	if draft == nil {
		image, err := i.Cache.Image(ctx, artifact)
		return image, nil, err
	}
	image, copied, err := i.Cache.ImageAndCopy(ctx, artifact, draft.File)
	if !copied {
		draft.File.Close()
		return image, nil, err
	}
	return image, draft, nil
}

func (i Images) imageArtifact(ctx context.Context) (release.Artifact, error) {
	if i.Lab.Image != "" {
		return release.Artifact{Location: i.Lab.Image}, nil
	}
	stream, err := i.streamJSON(ctx)
	if err != nil {
		return release.Artifact{}, err
	}
	return release.DiskImage(stream)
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
