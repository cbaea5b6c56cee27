package steps

import (
	"cmp"
	"context"
	"log/slog"
	"net/netip"
	"os"
	"time"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/services/imagecache"
	"github.com/upikit/upikit/internal/state"
)

// referencesLimit bounds the reading of a release's list of images, which the install waits for.
const referencesLimit = 45 * time.Second

// wantsCache is false for a cluster outside the store, which is only being rendered for machines that may be anywhere.
func (w *World) wantsCache() bool {
	home, _ := w.Store.Paths(w.State.Record().Plan.Cluster)
	return w.Lab.Cache && home == w.State.Paths
}

func (w *World) cacheLimit() int64 {
	return cmp.Or(int64(w.Lab.CacheLimitGiB)<<30, imagecache.DefaultLimit)
}

// cacheIdentity gives a CA of "" where there is no sound one.
func (w *World) cacheIdentity() (identity imagecache.Identity, ca string) {
	identity, _ = os.ReadFile(w.State.CacheIdentity())
	return identity, identity.CA(w.State.Record().Plan.Services)
}

// withImages reads through the store, which may be nil, for the length of one call.
func (w *World) withImages(store *imagecache.Store, use func(*imagecache.Cache) error) error {
	defer store.Close()
	pulling, err := w.Install.Pulling()
	if err != nil {
		return err
	}
	images := imagecache.New(store, imagecache.Settings{Limit: w.cacheLimit(), Pulling: pulling}, slog.New(slog.DiscardHandler))
	defer images.Close()
	return use(images)
}

// cachedCopy is the installer's copy with the image cache as the first mirror of the release's repositories.
func (w *World) cachedCopy(ctx context.Context) ([]byte, state.ImageCache, error) {
	repositories, err := w.releaseRepositories(ctx)
	key, keyErr := w.ownKey()
	if err := cmp.Or(err, keyErr); err != nil {
		return nil, state.ImageCache{}, err
	}
	overrides, address := w.overrides(key), w.State.Record().Plan.Services
	if len(repositories) == 0 {
		config, err := w.Install.ForInstaller(overrides)
		return config, state.ImageCache{}, err
	}
	if _, overrides.MirrorCA = w.cacheIdentity(); overrides.MirrorCA == "" {
		identity, err := imagecache.NewIdentity(address)
		if err == nil {
			err = state.WriteFile(w.State.CacheIdentity(), identity, 0o600)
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
	config, err := w.Install.ForInstaller(overrides)
	return config, state.ImageCache{Dir: w.Cache.Dir, Repositories: repositories}, err
}

// releaseRepositories warns of what it cannot find out, and goes on with the rest.
func (w *World) releaseRepositories(ctx context.Context) (repositories []string, err error) {
	store, _ := imagecache.Create(w.Cache.Dir) // the services step warns
	err = w.withImages(store, func(images *imagecache.Cache) error {
		limited, cancel := context.WithTimeout(ctx, referencesLimit)
		defer cancel()
		release, err := images.Release(limited, w.State.Record().Release.Image)
		if repositories = release.Repositories(); err != nil && ctx.Err() == nil {
			w.warn("the image cache does not know the release's images, so the nodes will pull them from the source: "+err.Error(),
				"The install goes on. Mend that before the next `upikit rebuild`.")
		}
		return ctx.Err()
	})
	return repositories, err
}

func (w *World) cacheHolds(image string) bool {
	if !w.Lab.Cache {
		return false
	}
	store, _ := imagecache.Open(w.Cache.Dir) // one that cannot be opened holds nothing
	defer store.Close()
	return store.Holds(image)
}

// cacheConfig is nil where the cache is off, or the nodes were not told of it.
func (w *World) cacheConfig() *control.Cache {
	record := w.State.Record()
	told := record.Generation.Cache
	switch {
	case told.Dir == "":
		return nil
	case w.Install == nil:
		// With the files out of reach, it stays as it was.
		stored, _ := w.serve().Config()
		return stored.Cache
	case !w.Lab.Cache:
		return nil
	}
	return &control.Cache{Dir: told.Dir, Limit: w.cacheLimit(), Release: record.Release.Image, Repositories: told.Repositories}
}

func (w *World) cacheSecrets() (control.CacheSecrets, error) {
	identity, _ := w.cacheIdentity()
	pulling, err := w.Install.Pulling()
	return control.CacheSecrets{Identity: identity, Pulling: pulling}, err
}

func (w *World) cacheIsPublished(config control.Config) bool {
	if config.Cache == nil || w.Install == nil {
		return true
	}
	secrets, err := w.cacheSecrets()
	return err == nil && w.serve().HoldsCache(secrets)
}

func (w *World) publishCache(config control.Config) error {
	if config.Cache == nil {
		return w.serve().RemoveCache()
	}
	store, err := imagecache.Create(config.Cache.Dir)
	if store.Close(); err != nil {
		w.warn("the image cache can keep nothing, and passes images through: "+err.Error(), "Make "+config.Cache.Dir+" writable, with room to spare.")
	}
	if w.Install == nil {
		return nil
	}
	secrets, err := w.cacheSecrets()
	if err != nil {
		return err
	}
	return w.serve().WriteCache(secrets)
}
