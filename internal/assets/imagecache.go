package assets

import (
	"cmp"
	"context"
	"log/slog"
	"net/netip"
	"os"
	"time"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/services/imagecache"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// referencesLimit bounds the reading of a release's list of images, which the install waits for.
const referencesLimit = 45 * time.Second

// withImages reads through the store, which may be nil, for the length of one call.
func (s Sources) withImages(store *imagecache.Store, use func(*imagecache.Cache) error) error {
	defer store.Close()
	pulling, err := s.Install.Pulling()
	if err != nil {
		return err
	}
	images := imagecache.New(store, imagecache.Settings{Limit: imagecache.Limit(s.Lab.CacheLimitGiB), Pulling: pulling}, slog.New(slog.DiscardHandler))
	defer images.Close()
	return use(images)
}

// cachedCopy is the installer's copy with the image cache as the first mirror of the release's repositories.
func (m Manifests) cachedCopy(ctx context.Context) ([]byte, state.ImageCache, error) {
	repositories, err := m.releaseRepositories(ctx)
	key, keyErr := OwnKey(m.State.Paths)
	if err := cmp.Or(err, keyErr); err != nil {
		return nil, state.ImageCache{}, err
	}
	overrides, address := m.overrides(key), m.State.Record().Plan.Services
	if len(repositories) == 0 {
		config, err := m.Install.ForInstaller(overrides)
		return config, state.ImageCache{}, err
	}
	stored, _ := os.ReadFile(m.State.CacheIdentity()) // One that cannot be read is made again.
	overrides.MirrorCA = imagecache.Identity(stored).CA(address)
	if overrides.MirrorCA == "" {
		identity, err := imagecache.NewIdentity(address)
		if err == nil {
			err = state.WriteFile(m.State.CacheIdentity(), identity, 0o600)
		}
		if err != nil {
			return nil, state.ImageCache{}, err
		}
		overrides.MirrorCA = identity.CA(address)
	}
	for _, repository := range repositories {
		mirror := netip.AddrPortFrom(address, layout.PortImageCache).String() + "/" + imagecache.Path(repository)
		overrides.Mirrors = append(overrides.Mirrors, installconfig.Mirror{Source: repository, Mirrors: []string{mirror}})
	}
	config, err := m.Install.ForInstaller(overrides)
	return config, state.ImageCache{Dir: m.Cache.Dir, Repositories: repositories}, err
}

// releaseRepositories warns of what it cannot find out, and goes on with the rest.
func (m Manifests) releaseRepositories(ctx context.Context) (repositories []string, err error) {
	store, _ := imagecache.Create(m.Cache.Dir) // the services step warns
	err = m.withImages(store, func(images *imagecache.Cache) error {
		limited, cancel := context.WithTimeout(ctx, referencesLimit)
		defer cancel()
		release, err := images.Release(limited, m.State.Record().Release.Image)
		if repositories = release.Repositories(); err != nil && ctx.Err() == nil {
			m.Report.Warn(warning.CacheFailing, "the image cache does not know the release's images, so the nodes will pull them from the source: "+err.Error(),
				"The install goes on. Fix that before the next `upikit rebuild`.")
		}
		return ctx.Err()
	})
	return repositories, err
}

// CacheHolds says whether the nodes would get all of a release from the image cache.
func (s Sources) CacheHolds(image string) bool {
	if !s.Lab.Cache {
		return false
	}
	store, _ := imagecache.Open(s.Cache.Dir) // one that cannot be opened holds nothing
	defer store.Close()
	return store.Holds(image)
}

// DownloadContainerImages fills the image cache with the pinned release.
func (s Sources) DownloadContainerImages(ctx context.Context) error {
	store, err := imagecache.Create(s.Cache.Dir)
	if err != nil {
		return report.Errorf(report.KindHost, "open the image cache: %w", err).WithRemedy("Choose a directory that you can write to with --cache-dir.")
	}
	return s.withImages(store, func(images *imagecache.Cache) error {
		release, err := images.Release(ctx, s.State.Record().Release.Image)
		if err != nil {
			return report.Errorf(report.KindHost, "%w", err).WithRemedy("Check the network, and the install-config's pullSecret, proxy and mirrors.")
		}
		_, err = images.Fill(ctx, release, func(done, total int64) {
			s.Report.Transfer(report.Transfer{Name: "container images", Done: done, Total: total, Finished: done == total})
		})
		return err
	})
}
