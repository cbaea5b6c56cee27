// Package cluster holds upikit's operations. Each finds the cluster that is meant,
// runs steps or looks at the world, and returns data for the caller to show.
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

// ErrNothingHere is wrapped by the error of a command run with no install-config and no cluster.
var ErrNothingHere = config.ErrNothingHere

// Options say which cluster is meant and where upikit keeps things. The zero value of each is its default.
type Options struct {
	File, Lab, Cluster string
	StateDir, CacheDir string
	// Installer, Release and Workers override lab.yaml.
	Installer, Release string
	Workers            *int
	// SkipChecks names checks of the host that are not to be run.
	SkipChecks []string
	// Quiet leaves out the warnings about the files.
	Quiet bool
	// Events receives progress, from several goroutines.
	Events func(report.Event)
	// Consent is asked before anything that loses data, and refuses with an error. Nil refuses all.
	Consent func(question string) error

	platform *platform
}

// platform is all that an operation reaches outside the state directory and the cache.
type platform struct {
	steps.Backends
	requireRoot func(command, needs string) error
	watch       func(context.Context, progress.Watcher) (stop func())
}

func thisHost() *platform {
	return &platform{Backends: steps.RealBackends(), requireRoot: host.RequireRoot, watch: progress.Watch}
}

// command is one run of an operation. It reads each input file once, and dials each hypervisor once.
type command struct {
	options  Options
	platform *platform
	loader   *config.Loader
	store    state.Store
	libvirt  *machine.Connections
	report   engine.Reporter
}

// begin starts a command. The caller closes it.
func begin(ctx context.Context, o Options) *command {
	store := state.Store(config.Absolute(cmp.Or(o.StateDir, DefaultStateDir)))
	flags := config.Flags{File: o.File, Lab: o.Lab, Cluster: o.Cluster, Installer: o.Installer, Release: o.Release, Workers: o.Workers}
	loader := config.NewLoader(flags, store)
	reached := cmp.Or(o.platform, thisHost())
	return &command{
		options: o, platform: reached, store: store,
		loader:  loader,
		libvirt: machine.NewConnections(ctx, reached.Dial),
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

func (c *command) ask(format string, args ...any) error {
	question := fmt.Sprintf(format, args...)
	if c.options.Consent == nil {
		return report.Errorf(report.KindUsage, "confirmation required: %s", question)
	}
	return c.options.Consent(question)
}

// cache is the store of downloads, for the release site at releaseURL.
func (c *command) cache(releaseURL string) *release.Store {
	dir := "/var/cache/upikit"
	if own, err := os.UserCacheDir(); err == nil && os.Geteuid() != 0 {
		dir = filepath.Join(own, "upikit")
	}
	return &release.Store{Dir: config.Absolute(cmp.Or(c.options.CacheDir, dir)), BaseURL: releaseURL, Progress: func(p release.Progress) {
		c.report.Transfer(report.Transfer{Name: p.Name, Done: p.Done, Total: p.Total, Finished: p.Finished})
	}}
}

func (c *command) env() steps.Env {
	return steps.Env{Backends: c.platform.Backends, Store: c.store, Connect: c.libvirt.At, Report: c.report}
}

// runtime gives the parts that need no input files.
func (c *command) runtime(cluster *state.Cluster) steps.Runtime {
	return steps.NewRuntime(c.env(), cluster, services.CacheAsStored{})
}

func (c *command) install(cluster *state.Cluster, in config.Inputs) steps.Install {
	return steps.NewInstall(c.env(), cluster, in, c.cache(in.Lab.ReleaseURL), c.options.SkipChecks)
}

// load reads the chosen cluster's record and its files. The record is a new one if there is no such cluster yet.
func (c *command) load(ctx context.Context) (state.Record, config.Inputs, error) {
	record, _, err := c.loader.Recorded(ctx)
	if err != nil {
		return record, config.Inputs{}, err
	}
	in, err := c.loader.Load(ctx, record)
	return record, in, err
}

// loadOrDefaults is load, but with neither a file nor a cluster it gives the default cluster's inputs.
func (c *command) loadOrDefaults(ctx context.Context) (record state.Record, in config.Inputs, defaults bool, err error) {
	record, in, err = c.load(ctx)
	if !errors.Is(err, ErrNothingHere) {
		return record, in, false, err
	}
	in, err = c.loader.LoadDefaults(ctx)
	return state.New(), in, true, err
}
