package config

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// ErrNothingHere is wrapped by the error of a command run with no install-config and no cluster.
var ErrNothingHere = errors.New("there is no install-config.yaml here, and no cluster on this host")

// LocalFile is the install-config that was named, or else the one in the working directory.
func (l *Loader) LocalFile() string {
	if l.File != "" {
		return l.File
	}
	return FindYAML(".", "install-config")
}

// Name picks the cluster: the one named, else that of the local install-config, else the only one.
func (l *Loader) Name(ctx context.Context) (string, error) {
	if l.Cluster != "" {
		return l.Cluster, nil
	}
	names, err := l.Store.Names()
	if err != nil {
		return "", err
	}
	if file := l.LocalFile(); file != "" {
		return l.nameIn(ctx, file)
	}
	switch len(names) {
	case 0:
		return "", report.Errorf(report.KindConfig, "%w", ErrNothingHere).
			WithRemedy("`upikit init` writes one to start from; -f names one elsewhere.")
	case 1:
		return names[0], nil
	default:
		return "", report.Errorf(report.KindUsage, "this host has several clusters: %s", strings.Join(names, ", ")).
			WithRemedy("Choose one with --cluster NAME, or run the command beside its install-config.yaml.")
	}
}

// nameIn is the name in a file. A file that was broken by an edit still leads to the cluster made from it.
func (l *Loader) nameIn(ctx context.Context, path string) (string, error) {
	madeFrom := l.MadeFrom(path)
	if len(madeFrom) == 1 && !isRegular(path) && Present(path) {
		// It is a named pipe, which nobody may be writing now.
		return madeFrom[0], nil
	}
	f, err := l.read(ctx, path)
	if err != nil {
		return "", err
	}
	install, findings := f.installConfig()
	if install != nil {
		if _, err := l.Store.Paths(install.Name); err == nil {
			return install.Name, nil
		}
	}
	if len(madeFrom) > 0 {
		return madeFrom[0], nil
	}
	return "", invalid(findings)
}

// MadeFrom names the clusters that were made from the install-config at a path, whatever it says now.
func (l *Loader) MadeFrom(path string) []string {
	if path == "" || IsDescriptor(path) {
		return nil
	}
	names, _ := l.Store.Names() // Choosing the cluster has reported this error.
	return slices.DeleteFunc(names, func(name string) bool {
		cluster, err := l.Store.Read(name)
		return err != nil || cluster.Record().Sources.InstallConfig != Absolute(path)
	})
}

// Existing reads the chosen cluster without its lock.
func (l *Loader) Existing(ctx context.Context) (*state.Cluster, error) {
	name, err := l.Name(ctx)
	if err != nil {
		return nil, err
	}
	cluster, err := l.Store.Read(name)
	if err != nil {
		return nil, err
	}
	l.accepted.CompareAndSwap(nil, new(cluster.Record().Settings.AcceptWarnings))
	return cluster, nil
}

// Recorded is the chosen cluster's record, or a new one where there is no such cluster yet.
func (l *Loader) Recorded(ctx context.Context) (record state.Record, exists bool, err error) {
	cluster, err := l.Existing(ctx)
	if err == nil {
		return cluster.Record(), true, nil
	}
	if l.Cluster == "" && l.LocalFile() != "" && report.Classify(err, report.KindOther).Kind == report.KindConfig {
		// Reading the files reports this again, together with lab.yaml's faults.
		return state.New(), false, nil
	}
	if errors.Is(err, state.ErrNoCluster) {
		return state.New(), false, nil
	}
	return state.Record{}, false, err
}
