package cachegc

import (
	"testing"

	"github.com/upikit/upikit/internal/services/imagecache"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

func TestTheISOOfAnInstallInPlaceIsInUse(t *testing.T) {
	iso := report.CacheItem{Kind: report.CacheLiveSystem, Path: "/cache/v1/live/iso"}
	for name, c := range map[string]struct {
		boot string
		live state.Live
		want bool
	}{
		"recorded":              {report.BootInPlace, state.Live{Source: "a", ISOFile: "/moved/v1/live/iso"}, true},
		"not chosen yet":        {report.BootInPlace, state.Live{Source: "a", Kernel: "/cache/v1/live/kernel"}, true},
		"another ISO":           {report.BootInPlace, state.Live{Source: "a", ISOFile: "/cache/v1/live/other"}, false},
		"a live install":        {report.BootLive, state.Live{Source: "a", Kernel: "/cache/v1/live/kernel"}, false},
		"no live system at all": {report.BootImage, state.Live{}, false},
	} {
		consumer := state.Snapshot{Plan: report.Plan{Nodes: []report.Node{{Boot: c.boot}}}, Live: c.live}
		if got := needsDownload(consumer, iso); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestAnUpgradedClusterNeedsTheImagesOfItsNewRelease(t *testing.T) {
	cached := state.ImageCache{Dir: "/cache"}
	stored := []imagecache.StoredRelease{{Image: "old"}, {Image: "new"}, {}}
	for name, c := range map[string]struct {
		generation state.Generation
		want       []bool
	}{
		"installed":         {state.Generation{Cache: cached}, []bool{true, false, false}},
		"upgrading":         {state.Generation{Cache: cached, Upgrade: state.Upgrade{To: "2", Image: "new"}}, []bool{true, true, false}},
		"upgraded":          {state.Generation{Cache: cached, Upgraded: state.Release{Image: "new"}}, []bool{false, true, false}},
		"upgrading with oc": {state.Generation{Cache: cached, Upgrade: state.Upgrade{To: "3"}}, []bool{true, false, true}},
		"upgraded with oc":  {state.Generation{Cache: cached, Upgraded: state.Release{Image: "unlisted"}}, []bool{false, false, true}},
	} {
		for i, release := range stored {
			if got := needsImages(state.Snapshot{Release: state.Release{Image: "old"}, Generation: c.generation}, release, stored); got != c.want[i] {
				t.Errorf("%s: got %t for the release %q", name, got, release.Image)
			}
		}
	}
}
