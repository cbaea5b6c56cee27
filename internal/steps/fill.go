package steps

import (
	"context"

	"github.com/upikit/upikit/internal/services/imagecache"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// Fill lists the steps that fetch all of a release into the cache directory. They need no libvirt.
func (w *World) Fill() []engine.Step {
	pending := func(context.Context) engine.Result { return engine.Pending("fetch what is not cached") }
	afterRelease := []string{"release"}
	return []engine.Step{
		{ID: "release", Title: w.release().Title, Kind: report.KindOther, Check: pending, Apply: w.applyRelease},
		{ID: "image", Title: "Fetch the boot image", Needs: afterRelease, Kind: report.KindHost, Check: pending, Apply: w.fillBootImage},
		{ID: "images", Title: "Fetch the release's container images", Needs: afterRelease, Kind: report.KindHost, Check: pending, Apply: w.fillImages},
	}
}

func (w *World) fillBootImage(ctx context.Context) error {
	if err := w.applyLive(ctx); err != nil || !w.State.Record().Plan.NeedsImage() {
		return err
	}
	_, err := w.fetchImage(ctx)
	return err
}

func (w *World) fillImages(ctx context.Context) error {
	store, err := imagecache.Create(w.Cache.Dir)
	if err != nil {
		return report.Errorf(report.KindHost, "open the image cache: %w", err).WithRemedy("Choose a directory that you can write to with --cache-dir.")
	}
	return w.withImages(store, func(images *imagecache.Cache) error {
		release, err := images.Release(ctx, w.State.Record().Release.Image)
		if err != nil {
			return report.Errorf(report.KindHost, "%w", err).WithRemedy("Check the network, and the install-config's pullSecret, proxy and mirrors.")
		}
		_, err = images.Fill(ctx, release, func(done, total int64) {
			w.Emit(report.Event{Type: report.EventTransfer, Transfer: &report.Transfer{Name: "container images", Done: done, Total: total, Finished: done == total}})
		})
		return err
	})
}
