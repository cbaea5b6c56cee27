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

// resolveLimit keeps `init` quick on a host that is offline.
const resolveLimit = 10 * time.Second

// Init writes a commented install-config.yaml and, unless there is one, a lab.yaml.
// It overwrites nothing, and returns the paths that it wrote.
func Init(ctx context.Context, o Options, size string) ([]string, error) {
	c := begin(ctx, o)
	defer c.close()
	shape, known := map[string]struct{ controlPlane, workers int }{"full": {3, 2}, "compact": {3, 0}, "single": {1, 0}}[size]
	if !known {
		return nil, report.Errorf(report.KindUsage, "%q is not a size", size).WithRemedy("Use full (3+2), compact (3+0) or single (1+0).")
	}
	if o.Workers != nil {
		shape.workers = *o.Workers
	}
	file := cmp.Or(c.loader.LocalFile(), "install-config.yaml")
	if config.Present(file) {
		return nil, report.Errorf(report.KindUsage, "%s exists", file).WithRemedy("Run `upikit up` to install it, or `upikit init` in another directory.")
	}
	person := host.Caller()
	files := map[string][]byte{file: installconfig.Starter(shape.controlPlane, person.SSHKeys())}
	written := []string{file}
	lab := cmp.Or(o.Lab, config.FindYAML(filepath.Dir(file), "lab"), filepath.Join(filepath.Dir(file), "lab.yaml"))
	if config.Present(lab) {
		c.report.Note("", "%s", lab+" exists and is kept; it decides the number of workers")
	} else {
		release, err := c.starterRelease(ctx)
		if err != nil {
			return nil, err
		}
		files[lab], written = labconfig.Starter(release, shape.controlPlane, shape.workers), append(written, lab)
	}
	for _, path := range written {
		if err := person.MakeDir(filepath.Dir(path)); err != nil {
			return nil, err
		}
		// The install-config may be given a real pull secret later.
		if err := person.WriteFile(path, files[path], 0o600); err != nil {
			return nil, err
		}
	}
	return written, nil
}

// starterRelease is the release that is current today, so that the lab stays reproducible.
func (c *command) starterRelease(ctx context.Context) (string, error) {
	limited, cancel := context.WithTimeout(ctx, resolveLimit)
	defer cancel()
	asked := cmp.Or(c.options.Release, "stable")
	resolved, err := c.cache("").Resolve(limited, asked)
	if err == nil {
		return resolved.Name, nil
	}
	if kind := report.Classify(err, report.KindOther).Kind; ctx.Err() != nil || kind == report.KindConfig || kind == report.KindUsage {
		return "", err
	}
	c.report.Findings(report.Finding{
		Severity: report.SeverityWarning, ID: string(warning.ReleaseLookup), Message: "the current release could not be looked up: " + err.Error(),
		Remedy: "lab.yaml says " + asked + ", which the first `upikit up` resolves.",
	})
	return asked, nil
}
