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
	// config is nil where the cache is off, or the nodes were not told of it.
	config(cluster *state.Cluster) *control.Cache
	// secrets reports false if the published ones are to stay.
	secrets(cluster *state.Cluster) (secrets control.CacheSecrets, known bool, err error)
}

// CacheFromFiles follows the two input files.
type CacheFromFiles struct {
	Install *installconfig.Config
	Lab     *labconfig.Lab
}

func (c CacheFromFiles) config(cluster *state.Cluster) *control.Cache {
	record := cluster.Record()
	told := record.Generation.Cache
	if told.Dir == "" || !c.Lab.Cache {
		return nil
	}
	return &control.Cache{Dir: told.Dir, Limit: imagecache.Limit(c.Lab.CacheLimitGiB), Release: record.Release.Image, Repositories: told.Repositories}
}

func (c CacheFromFiles) secrets(cluster *state.Cluster) (control.CacheSecrets, bool, error) {
	identity, _ := os.ReadFile(cluster.CacheIdentity()) // The services warn if they have none.
	pulling, err := c.Install.Pulling()
	return control.CacheSecrets{Identity: identity, Pulling: pulling}, true, err
}

// CacheAsStored keeps the image cache as it was, for a command that has no input files.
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
	return err == nil && (!known || s.dir().HoldsCache(secrets))
}

func (s Setup) publishCache(config control.Config) error {
	if config.Cache == nil {
		return s.dir().RemoveCache()
	}
	store, err := imagecache.Create(config.Cache.Dir)
	store.Close()
	if err != nil {
		s.Report.Warn(warning.CacheFailing, "the image cache can keep nothing, and passes images through: "+err.Error(), "Make "+config.Cache.Dir+" writable, with room to spare.")
	}
	secrets, known, err := s.Cache.secrets(s.State)
	if err != nil || !known {
		return err
	}
	return s.dir().WriteCache(secrets)
}

func storeInode(config control.Config) uint64 {
	store, _ := imagecache.Open(config.Cache.Dir) // One that cannot be opened has the inode 0.
	defer store.Close()
	return store.Inode()
}

// storeIsLost says whether the image cache's directory is gone, or is not the one that the services use.
func storeIsLost(want control.Config, seen control.Observations) bool {
	return want.Cache != nil && (storeInode(want) == 0 || storeIsReplaced(want, seen))
}

// storeIsReplaced says that the services need a restart: they open the directory before they give up root.
func storeIsReplaced(want control.Config, seen control.Observations) bool {
	return want.Cache != nil && seen.ImageStore != nil && *seen.ImageStore != storeInode(want)
}
