// Package cluster holds upikit's operations. Each finds the cluster that is meant,
// composes steps or looks at the world, and returns data for the caller to show.
package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/report"
)

// DefaultStateDir is where clusters are recorded.
const DefaultStateDir = "/var/lib/upikit"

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

	// without is the worker that is to be removed.
	without string
}

func (o Options) ask(format string, args ...any) error {
	question := fmt.Sprintf(format, args...)
	if o.Consent == nil {
		return report.Errorf(report.KindUsage, "nobody can consent: %s", question)
	}
	return o.Consent(question)
}

func (o Options) store() state.Store {
	if o.StateDir == "" {
		return DefaultStateDir
	}
	return state.Store(absolute(o.StateDir))
}

func (o Options) cacheDir() string {
	if o.CacheDir != "" {
		return absolute(o.CacheDir)
	}
	if own, err := os.UserCacheDir(); err == nil && os.Geteuid() != 0 {
		return filepath.Join(own, "upikit")
	}
	return "/var/cache/upikit"
}

func (o Options) cache(releaseURL string) *release.Store {
	return &release.Store{Dir: o.cacheDir(), BaseURL: releaseURL, Progress: func(p release.Progress) {
		o.emit(report.Event{Type: report.EventTransfer, Transfer: &report.Transfer{Name: p.Name, Done: p.Done, Total: p.Total, Finished: p.Finished}})
	}}
}

func (o Options) emit(event report.Event) {
	if o.Events != nil {
		event.Time = time.Now().UTC()
		o.Events(event)
	}
}

func (o Options) emitStep(outcome report.Step) {
	o.emit(report.Event{Type: report.EventStep, StepID: outcome.ID, Step: &outcome})
}

func (o Options) emitFindings(findings []report.Finding) {
	for _, finding := range findings {
		o.emit(report.Event{Type: report.EventFinding, Finding: &finding})
	}
}

func (o Options) world(cluster *state.Cluster, in inputs, libvirt *connection) *steps.World {
	return &steps.World{
		State: cluster, Install: in.install, Lab: in.lab, Cache: o.cache(in.lab.ReleaseURL), Libvirt: libvirt.at, Emit: o.emit,
		Store: o.store(), SkipChecks: o.SkipChecks,
	}
}

func absolute(path string) string {
	if resolved, err := filepath.Abs(path); err == nil && path != "" {
		return resolved
	}
	return path
}

func present(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
