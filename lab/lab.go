// Package lab does from Go what the upikit command does. Whatever changes a cluster needs root.
//
// Fill in a [Cluster] and call its methods. Their results are the types of package [report].
//
// Every error is a [*report.Error], with its kind and, where there is one, its remedy.
// A failure or a cancelled context keeps what was made, and the same call again resumes.
package lab

import (
	"context"
	"errors"
	"sync"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// Errors to look for with [errors.Is].
var (
	// ErrNoCluster means that the named cluster has not been made.
	ErrNoCluster = state.ErrNoCluster
	// ErrDeclined means that Consent was missing or said no, and so no data was lost.
	ErrDeclined = errors.New("no consent was given")
)

// Cluster names a cluster, which need not exist yet. An empty field has the command's default,
// but is not taken from the environment.
type Cluster struct {
	// InstallConfig and LabFile are the paths of install-config.yaml and lab.yaml.
	InstallConfig, LabFile string
	// Name is the install-config's metadata.name. Once the cluster exists, it alone will do.
	Name string
	// StateDir and CacheDir are where clusters are recorded and downloads are kept.
	StateDir, CacheDir string
	// Release overrides lab.yaml's. With Rebuild it moves the cluster to that release.
	Release string
	// Program is an installed upikit, by default the one on PATH. It runs the services, which
	// outlive the caller, and should be of the version that the caller imports.
	Program string
	// Events receives a call's progress, one event at a time and none once the call has returned.
	// The work waits for it.
	Events func(report.Event)
	// Consent is asked before anything that loses data. Nil declines.
	Consent func(question string) bool
}

// call runs one operation, and gives its events and its error the forms that the package promises.
func call[T any](ctx context.Context, c Cluster, operation func(context.Context, cluster.Options) (T, error)) (T, error) {
	var mu sync.Mutex
	defer func() {
		mu.Lock()
		defer mu.Unlock()
		c.Events = nil
	}()
	result, err := operation(ctx, cluster.Options{
		File: c.InstallConfig, Lab: c.LabFile, Cluster: c.Name, StateDir: c.StateDir, CacheDir: c.CacheDir, Release: c.Release,
		Consent: c.ask,
		Events: func(event report.Event) {
			mu.Lock()
			defer mu.Unlock()
			if c.Events != nil {
				c.Events(event)
			}
		},
	})
	if err == nil {
		return result, nil
	}
	failure := report.Classify(err, report.KindOther)
	if errors.Is(ctx.Err(), context.Canceled) {
		failure.Kind = report.KindInterrupted
	}
	return result, failure
}

func (c Cluster) ask(question string) error {
	if c.Consent == nil || !c.Consent(question) {
		return report.Errorf(report.KindUsage, "%w: %s", ErrDeclined, question).WithRemedy("Set Consent to a function that agrees.")
	}
	return nil
}
