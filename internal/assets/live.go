package assets

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
)

// checkLive checks whether the live system is in the cache, if a node needs it.
func (i Images) checkLive() engine.Result {
	record := i.State.Record()
	switch {
	case !record.Plan.NeedsLive():
		return engine.Done()
	case record.Live.Source != i.StreamSource():
		return engine.Pending("download the live kernel, initramfs and rootfs")
	}
	for _, path := range []string{record.Live.Kernel, record.Live.Initramfs, record.Live.Rootfs} {
		if present, err := state.Exists(path); err != nil {
			return engine.Unknown(err)
		} else if !present {
			return engine.Drifted("download the live system again, because it is missing from the cache")
		}
	}
	return engine.Done()
}

func (i Images) applyLive(ctx context.Context) error {
	if !i.State.Record().Plan.NeedsLive() {
		return nil
	}
	stream, err := i.streamJSON(ctx)
	if err != nil {
		return err
	}
	named, err := release.LiveSystem(stream)
	if err != nil {
		return err
	}
	live := state.Live{Source: i.StreamSource(), Release: i.State.Record().Release.Name, ISO: named.ISO}
	group, ctx := errgroup.WithContext(ctx)
	for path, artifact := range map[*string]release.Artifact{&live.Kernel: named.Kernel, &live.Initramfs: named.Initramfs, &live.Rootfs: named.Rootfs} {
		group.Go(func() (err error) {
			*path, err = i.Cache.LiveFile(ctx, artifact)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return i.State.Update(func(r *state.Record) { r.Live = live })
}
