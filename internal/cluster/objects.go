package cluster

import (
	"context"

	"github.com/upikit/upikit/internal/assets/objectfetch"
	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/config/objectsource"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// onlineObjects returns a source that also downloads the URLs and renders the kustomizations under `apply`.
func (c *command) onlineObjects(cluster *state.Cluster, in config.Inputs) objectsource.Source {
	pinned := func() state.Release { return cluster.Record().Running() }
	return in.Objects.With(objectfetch.Online{Cache: c.cache(""), Release: pinned, Warn: c.report.Warn})
}

// offlineObjects returns a source that also reads cached downloads, and uses neither the network nor oc.
func (c *command) offlineObjects(in config.Inputs) objectsource.Source {
	return in.Objects.With(objectfetch.Offline{Cache: c.cache("")})
}

// uncheckedObjects names each URL and kustomization that an offline command cannot read, with the reason.
func uncheckedObjects(ctx context.Context, in config.Inputs) []string {
	set, _ := in.Objects.Read(ctx) // The checks of the files report the error.
	var unchecked []string
	for _, input := range set.Unread {
		reason := "this command does not download files"
		if input.Kustomization {
			reason = "this command does not render kustomizations"
		}
		unchecked = append(unchecked, "the objects in "+input.String()+": "+reason)
	}
	return unchecked
}

func uncheckedObjectWarnings(ctx context.Context, in config.Inputs) []report.Finding {
	var warnings []report.Finding
	for _, what := range uncheckedObjects(ctx, in) {
		warnings = append(warnings, warning.New(warning.ApplyUnchecked, "could not check "+what,
			"`upikit up` checks them before it installs anything."))
	}
	return in.Lab.AcceptWarnings.Filter(warnings)
}
