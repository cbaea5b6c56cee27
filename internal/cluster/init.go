package cluster

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// resolveLimit is the timeout for the release lookup. It keeps `init` fast on a host that is offline.
const resolveLimit = 10 * time.Second

// Init writes a commented install-config.yaml, and a lab.yaml if there is none. It never overwrites a file, and returns
// the paths that it wrote.
func Init(ctx context.Context, o Options, size string) ([]string, error) {
	c := newCommand(ctx, o)
	defer c.close()
	shape, known := map[string]struct{ controlPlane, workers int }{"full": {3, 2}, "compact": {3, 0}, "single": {1, 0}}[size]
	if !known {
		return nil, report.Errorf(report.KindUsage, "unknown cluster size %q", size).
			WithRemedy("Use full (3 control plane nodes and 2 workers), compact (3 control plane nodes) or single (1 node).")
	}
	if o.Workers != nil {
		shape.workers = *o.Workers
	}
	file := cmp.Or(c.loader.LocalFile(), "install-config.yaml")
	if config.Exists(file) {
		return nil, report.Errorf(report.KindUsage, "%s already exists", file).
			WithRemedy("Run `upikit up` to install that cluster, or run `upikit init` in another directory.")
	}
	person := host.InvokingUser()
	files := map[string][]byte{file: installconfig.Starter(shape.controlPlane, person.SSHKeys())}
	written := []string{file}
	lab := cmp.Or(o.Lab, config.FindYAML(filepath.Dir(file), "lab"), filepath.Join(filepath.Dir(file), "lab.yaml"))
	if config.Exists(lab) {
		c.report.Note("", "%s already exists and was not changed; it sets the number of workers", lab)
	} else {
		release, err := c.starterRelease(ctx)
		if err != nil {
			return nil, err
		}
		files[lab] = labconfig.Starter(release, shape.controlPlane, shape.workers)
		written = append(written, lab)
	}
	for _, path := range written {
		if err := person.MakeDir(filepath.Dir(path)); err != nil {
			return nil, err
		}
		// The files are private, because the user may add a real pull secret to the install-config later.
		if err := person.WriteFile(path, files[path], 0o600); err != nil {
			return nil, err
		}
	}
	return written, nil
}

// starterRelease returns the release to write into a new lab.yaml. It resolves a channel to its current release, so
// that the lab stays reproducible. If the lookup fails, it warns and returns the unresolved name.
func (c *command) starterRelease(ctx context.Context) (string, error) {
	limited, cancel := context.WithTimeout(ctx, resolveLimit)
	defer cancel()
	requested := cmp.Or(c.options.Release, "stable")
	resolved, err := c.cache("").Resolve(limited, requested)
	if err == nil {
		return resolved.Name, nil
	}
	if kind := report.Classify(err, report.KindOther).Kind; ctx.Err() != nil || kind == report.KindConfig || kind == report.KindUsage {
		return "", err
	}
	c.report.Findings(report.Finding{
		Severity: report.SeverityWarning, ID: string(warning.ReleaseLookup),
		Message: "could not look up the current release: " + err.Error(),
		Remedy:  "The release in lab.yaml is set to " + requested + ". The first `upikit up` will look it up.",
	})
	return requested, nil
}
