// Package lab is the Go API for the operations of the upikit command. Methods that change a cluster require root.
//
// Fill in a [Cluster] and call its methods. Their results are the types of package [report].
//
// Every error is a [*report.Error], with its kind and, where there is one, its remedy.
// After a failure or a cancelled context, everything that was created is kept. Repeat the call to resume.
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
	// ErrNoCluster means that the named cluster does not exist.
	ErrNoCluster = state.ErrNoCluster
	// ErrDeclined means that Consent was nil or returned false, so no data was deleted.
	ErrDeclined = errors.New("the operation was not confirmed")
)

// Cluster identifies a cluster, which does not have to exist yet. An empty field has the same
// default as in the upikit command, except that environment variables are ignored.
type Cluster struct {
	// InstallConfig and LabFile are the paths of install-config.yaml and lab.yaml.
	InstallConfig, LabFile string
	// Name is the install-config's metadata.name. For an existing cluster, no other field is required.
	Name string
	// StateDir and CacheDir are where clusters are recorded and downloads are kept.
	StateDir, CacheDir string
	// Release overrides the release in lab.yaml. With Rebuild it moves the cluster to that release.
	Release string
	// Cold makes Start, Up and RestoreSnapshot boot the nodes instead of resuming their saved memory.
	Cold bool
	// Program is an installed upikit, by default the one on PATH. It runs the services, which
	// outlive the caller, and should have the same version as this package.
	Program string
	// Events receives a call's progress, one event at a time and none once the call has returned.
	// The operation is blocked until Events returns.
	Events func(report.Event)
	// Consent is called to confirm anything that deletes data. If it is nil, the answer is no.
	Consent func(question string) bool
}

// call runs one operation, delivers its events one at a time, and converts its error to a *report.Error.
func call[T any](ctx context.Context, c Cluster, operation func(context.Context, cluster.Options) (T, error)) (T, error) {
	var mu sync.Mutex
	defer func() {
		mu.Lock()
		defer mu.Unlock()
		c.Events = nil
	}()
	result, err := operation(ctx, cluster.Options{
		File: c.InstallConfig, Lab: c.LabFile, Cluster: c.Name, StateDir: c.StateDir, CacheDir: c.CacheDir, Release: c.Release,
		Cold: c.Cold, Consent: c.confirm,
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

func (c Cluster) confirm(question string) error {
	if c.Consent == nil || !c.Consent(question) {
		return report.Errorf(report.KindUsage, "%w: %s", ErrDeclined, question).WithRemedy("Set Consent to a function that returns true.")
	}
	return nil
}
