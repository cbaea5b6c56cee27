package services

import (
	"os"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/services/imagecache"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/warning"
)

// CacheSource is where the settings of the image cache come from.
type CacheSource interface {
	// config returns nil if the cache is disabled or the nodes were not configured to use it.
	config(cluster *state.Cluster) *control.Cache
	// secrets returns known == false if the published secrets should be left unchanged.
	secrets(cluster *state.Cluster) (secrets control.CacheSecrets, known bool, err error)
}

// CacheFromFiles takes the settings from install-config.yaml and lab.yaml.
type CacheFromFiles struct {
	Install *installconfig.Config
	Lab     *labconfig.Lab
}

func (c CacheFromFiles) config(cluster *state.Cluster) *control.Cache {
	record := cluster.Record()
	installed := record.Generation.Cache
	if installed.Dir == "" || !c.Lab.Cache {
		return nil
	}
	return &control.Cache{Dir: installed.Dir, Limit: imagecache.Limit(c.Lab.CacheLimitGiB), Release: record.Release.Image, Repositories: installed.Repositories}
}

func (c CacheFromFiles) secrets(cluster *state.Cluster) (control.CacheSecrets, bool, error) {
	identity, _ := os.ReadFile(cluster.CacheIdentity()) // The services warn if they have none.
	pulling, err := c.Install.Pulling()
	return control.CacheSecrets{Identity: identity, Pulling: pulling}, true, err
}

// CacheAsStored keeps the stored settings. It is for commands that do not read the input files.
type CacheAsStored struct{}

func (CacheAsStored) config(cluster *state.Cluster) *control.Cache {
	if cluster.Record().Generation.Cache.Dir == "" {
		return nil
	}
	stored, _ := control.Dir(cluster.Serve()).Config() // Without a config there is no cache.
	return stored.Cache
}

func (CacheAsStored) secrets(*state.Cluster) (control.CacheSecrets, bool, error) {
	return control.CacheSecrets{}, false, nil
}

func (s Setup) cacheIsPublished(config control.Config) bool {
	if config.Cache == nil {
		return true
	}
	secrets, known, err := s.Cache.secrets(s.State)
	return err == nil && (!known || s.dir().HasCacheSecrets(secrets))
}

func (s Setup) publishCache(config control.Config) error {
	if config.Cache == nil {
		return s.dir().RemoveCache()
	}
	store, err := imagecache.Create(config.Cache.Dir)
	store.Close()
	if err != nil {
		s.Report.Warn(warning.CacheFailing, "the image cache cannot store images, so it only proxies them: "+err.Error(),
			"Make sure that "+config.Cache.Dir+" is writable and has free space.")
	}
	secrets, known, err := s.Cache.secrets(s.State)
	if err != nil || !known {
		return err
	}
	return s.dir().WriteCache(secrets)
}

func storeInode(config control.Config) uint64 {
	store, _ := imagecache.Open(config.Cache.Dir) // If the store cannot be opened, Inode returns 0.
	defer store.Close()
	return store.Inode()
}

// storeIsMissingOrReplaced reports whether the image cache's directory is missing, or is not the one that the
// services have open.
func storeIsMissingOrReplaced(want control.Config, seen control.Observations) bool {
	return want.Cache != nil && (storeInode(want) == 0 || storeIsReplaced(want, seen))
}

// storeIsReplaced reports whether the image cache's directory is not the one that the services have open. They
// must then be restarted, because they open it before they drop root.
func storeIsReplaced(want control.Config, seen control.Observations) bool {
	return want.Cache != nil && seen.ImageStore != nil && *seen.ImageStore != storeInode(want)
}
