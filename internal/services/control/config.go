package control

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"

	"github.com/upikit/upikit/report"
)

const configVersion = 1

// Config is all that the services know of their cluster.
type Config struct {
	Plan report.Plan `json:"plan"`
	// Bridge is where the services join the cluster's network. Without one,
	// their address must be one of the host's.
	Bridge string `json:"bridge,omitempty"`
	// BootstrapDone takes the bootstrap node out of the pools and withdraws bootstrap.ign.
	BootstrapDone bool `json:"bootstrapDone"`
	// Cache is nil where the image cache is off.
	Cache *Cache `json:"cache,omitempty"`
	// Unexposed is set only by the running services. It says why each of these ports of Plan.Expose is not open.
	Unexposed map[int]string `json:"unexposed,omitempty"`
}

// NeedsRestart says whether next moves the listeners or opens another image store, which a reload cannot do.
func (c Config) NeedsRestart(next Config) bool {
	if next.Cache != nil && (c.Cache == nil || c.Cache.Dir != next.Cache.Dir) {
		return true
	}
	a, b := c.Plan, next.Plan
	return c.Bridge != next.Bridge || a.Services != b.Services || a.Subnet != b.Subnet || a.Gateway != b.Gateway || a.MTU != b.MTU ||
		!reflect.DeepEqual(a.Expose, b.Expose)
}

type storedConfig struct {
	Version int `json:"version"`
	Config
}

// WriteConfig stores the config. A running process takes it up on Reload.
func (d Dir) WriteConfig(cfg Config) error {
	if old, err := os.ReadFile(d.path(sharedName, configName)); err == nil {
		if err := d.refuseNewer(old); err != nil {
			return err
		}
	}
	data, err := json.MarshalIndent(storedConfig{configVersion, cfg}, "", "  ")
	if err != nil {
		return fmt.Errorf("encode the services' config: %w", err)
	}
	return d.share(configName, append(data, '\n'))
}

// Config reads the stored config. Where there is none, the error wraps fs.ErrNotExist.
func (d Dir) Config() (Config, error) {
	return d.decodeConfig(os.ReadFile(d.path(sharedName, configName)))
}

func (d Dir) decodeConfig(data []byte, err error) (Config, error) {
	var stored storedConfig
	if err == nil {
		if err := d.refuseNewer(data); err != nil {
			return Config{}, err
		}
		err = json.Unmarshal(data, &stored)
	}
	if err == nil && stored.Version != configVersion {
		err = fmt.Errorf("unknown format %d", stored.Version)
	}
	if err != nil {
		return Config{}, report.Errorf(report.KindHost, "read the services' config in %s: %w", d, err).
			WithRemedy("Run `upikit up`, which writes it again.")
	}
	return stored.Config, nil
}

func (d Dir) refuseNewer(data []byte) error {
	var header struct {
		Version int `json:"version"`
	}
	if json.Unmarshal(data, &header) == nil && header.Version > configVersion {
		return report.Errorf(report.KindHost, "the services' config in %s has format %d, and this upikit knows only %d", d, header.Version, configVersion).
			WithRemedy("Use the newer upikit that wrote it.")
	}
	return nil
}
