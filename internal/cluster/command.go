// Package cluster implements upikit's operations. Each operation selects a cluster, runs steps or inspects the cluster,
// and returns data for the caller to display.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/cluster/progress"
	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/services"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// DefaultStateDir is where clusters are recorded.
const DefaultStateDir = string(state.DefaultStore)

// systemCacheDir is where root keeps downloads.
const systemCacheDir = "/var/cache/upikit"

// ErrNothingHere is wrapped by the error of a command that finds no install-config and no cluster.
var ErrNothingHere = config.ErrNothingHere

// Options select the cluster and the directories that upikit uses. The zero value of each field is its default.
type Options struct {
	File, Lab, Cluster string
	StateDir, CacheDir string
	// Installer, Release and Workers override lab.yaml.
	Installer, Release string
	Workers            *int
	// SkipChecks lists the host checks to skip.
	SkipChecks []string
	// Cold makes a start boot the nodes instead of resuming their saved memory. A snapshot keeps its memory.
	Cold bool
	// Quiet suppresses the warnings about the input files.
	Quiet bool
	// Events receives progress events. It is called from several goroutines.
	Events func(report.Event)
	// Consent is called before any action that loses data, and returns an error to refuse it. If Consent is nil, all
	// such actions are refused.
	Consent func(question string) error

	platform *platform
}

// platform contains everything that an operation accesses outside the state directory and the cache.
type platform struct {
	steps.Backends
	requireRoot func(command, needs string) error
	watch       func(context.Context, progress.Watcher) (stop func())
}

func realPlatform() *platform {
	return &platform{Backends: steps.RealBackends(), requireRoot: host.RequireRoot, watch: progress.Watch}
}

// command is one run of an operation. It reads each input file once and connects to each hypervisor once.
type command struct {
	options  Options
	platform *platform
	loader   *config.Loader
	store    state.Store
	libvirt  *machine.Connections
	report   engine.Reporter
}

// newCommand creates a command. The caller must close it.
func newCommand(ctx context.Context, o Options) *command {
	store := state.Store(config.Absolute(cmp.Or(o.StateDir, DefaultStateDir)))
	flags := config.Flags{File: o.File, Lab: o.Lab, Cluster: o.Cluster, Installer: o.Installer, Release: o.Release, Workers: o.Workers}
	loader := config.NewLoader(flags, store)
	backends := cmp.Or(o.platform, realPlatform())
	return &command{
		options: o, platform: backends, store: store,
		loader:  loader,
		libvirt: machine.NewConnections(ctx, backends.Dial),
		report: func(event report.Event) {
			if event.Finding != nil && loader.AcceptedWarnings().Hides(*event.Finding) {
				return
			}
			if o.Events != nil {
				event.Time = time.Now().UTC()
				o.Events(event)
			}
		},
	}
}

func (c *command) close() { c.libvirt.Close() }

// confirm asks the user a question, and returns an error unless they agree.
func (c *command) confirm(format string, args ...any) error {
	question := fmt.Sprintf(format, args...)
	if c.options.Consent == nil {
		return report.Errorf(report.KindUsage, "confirmation required: %s", question)
	}
	return c.options.Consent(question)
}

// cache returns the download cache for the release site at releaseURL.
func (c *command) cache(releaseURL string) *release.Store {
	dir := systemCacheDir
	if userDir, err := os.UserCacheDir(); err == nil && os.Geteuid() != 0 {
		dir = filepath.Join(userDir, "upikit")
	}
	return &release.Store{Dir: config.Absolute(cmp.Or(c.options.CacheDir, dir)), BaseURL: releaseURL, Progress: func(p release.Progress) {
		c.report.Transfer(report.Transfer{Name: p.Name, Done: p.Done, Total: p.Total, Finished: p.Finished})
	}}
}

func (c *command) env() steps.Env {
	return steps.Env{
		Backends: c.platform.Backends, Store: c.store, Connect: c.libvirt.Get, Report: c.report,
		SkipChecks: c.options.SkipChecks, Cold: c.options.Cold,
	}
}

// runtime returns the components that do not need the input files.
func (c *command) runtime(cluster *state.Cluster) steps.Runtime {
	return steps.NewRuntime(c.env(), cluster, services.CacheAsStored{})
}

func (c *command) install(cluster *state.Cluster, in config.Inputs) steps.Install {
	in.Objects = c.onlineObjects(cluster, in)
	return steps.NewInstall(c.env(), cluster, in, c.cache(in.Lab.ReleaseURL))
}

// load reads the selected cluster's record and input files. If the cluster does not exist yet, the record is a new one.
func (c *command) load(ctx context.Context) (state.Record, config.Inputs, error) {
	record, _, err := c.loader.Recorded(ctx)
	if err != nil {
		return record, config.Inputs{}, err
	}
	in, err := c.loader.Load(ctx, record)
	return record, in, err
}

// loadOrDefaults is like load, but returns the default inputs if there is no install-config and no cluster.
func (c *command) loadOrDefaults(ctx context.Context) (record state.Record, in config.Inputs, defaults bool, err error) {
	record, in, err = c.load(ctx)
	if !errors.Is(err, ErrNothingHere) {
		return record, in, false, err
	}
	in, err = c.loader.LoadDefaults(ctx)
	return state.New(), in, true, err
}
