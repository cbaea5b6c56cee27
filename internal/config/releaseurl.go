package config

import (
	"context"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// ReleaseURL returns `releaseURL` from lab.yaml, or "" if there is no such file or key. It needs no install-config and
// no cluster. It ignores errors in other keys, because the user may be looking for a valid value for `release`.
func (l *Loader) ReleaseURL(ctx context.Context) (string, error) {
	labFile, err := l.nearestLabFile(ctx)
	if err != nil || labFile == nil {
		return "", err
	}
	lab, findings := labFile.lab()
	for _, finding := range findings {
		hidesKey := finding.Field == "" || finding.Field == "releaseURL"
		if finding.Severity == report.SeverityError && hidesKey && lab.ReleaseURL == "" {
			return "", &report.Error{Kind: report.KindConfig, Message: "cannot read `releaseURL` from " + labFile.path, Findings: []report.Finding{finding}}
		}
	}
	return lab.ReleaseURL, nil
}

// nearestLabFile reads the lab.yaml of the cluster that --cluster names, or else the local one, or else the one of the
// selected cluster. It returns nil if there is none.
func (l *Loader) nearestLabFile(ctx context.Context) (*file, error) {
	local := &file{path: l.LocalFile(), dir: relativeDir(l.LocalFile())}
	if l.Cluster != "" {
		cluster, err := l.Existing(ctx)
		if err != nil {
			return nil, err
		}
		return l.recordedLabFile(ctx, cluster.Record())
	}
	labFile, err := l.labFile(ctx, state.Record{}, local)
	if err != nil || labFile != nil {
		return labFile, err
	}
	// The user did not ask for this cluster, so its files need not be readable.
	record, _, _ := l.Recorded(ctx)
	if record.Sources.Lab != "" {
		labFile, _ = l.recordedLabFile(ctx, record)
	}
	return labFile, nil
}

func (l *Loader) recordedLabFile(ctx context.Context, record state.Record) (*file, error) {
	return l.labFile(ctx, record, &file{path: record.Sources.InstallConfig, dir: record.Sources.Dir()})
}
