package cluster

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/diagnose/gather"
	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/text/logtext"
	"github.com/upikit/upikit/report"
)

const (
	gatherLimit = 45 * time.Second
	// servicesLogLines bounds what a bundle keeps of the services' log.
	servicesLogLines = 20000
)

// Gather writes a bundle for a bug report to out, or to a new file in the working directory.
// It takes no lock, and whatever has not answered when ctx's deadline or its own comes is left out.
func Gather(ctx context.Context, o Options, out string) (report.Bundle, error) {
	c := begin(ctx, o)
	defer c.close()
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return report.Bundle{}, err
	}
	if _, err := os.Stat(cluster.SSHKey()); errors.Is(err, fs.ErrPermission) {
		return report.Bundle{}, report.Errorf(report.KindHost, "`upikit gather` needs root to read the logs, and to know which secrets to take out of them: %w", fs.ErrPermission).
			WithRemedy("Run it with sudo.")
	}
	record := cluster.Record()
	name := "upikit-" + record.Plan.Cluster + "-" + time.Now().UTC().Format("20060102-150405")
	if out, err = bundlePath(out, name+".tar.gz"); err != nil {
		return report.Bundle{}, err
	}
	limited, cancel := context.WithTimeout(ctx, gatherLimit)
	defer cancel()
	o.Cluster = record.Plan.Cluster
	o.Events = nil
	libvirt := machine.NewConnections(limited, c.platform.Dial)
	defer libvirt.Close()
	sources := append(gather.Sources(cluster, libvirt.At),
		gather.JSON("status.json", func(ctx context.Context) (report.Status, error) { return Status(ctx, o) }),
		gather.JSON("why.json", func(ctx context.Context) (report.Diagnosis, error) { return Why(ctx, o) }),
		gather.Source{Name: "services/serve.log", Read: func(ctx context.Context) (log []byte, err error) {
			err = showServicesLog(ctx, cluster, logtext.View{Tail: servicesLogLines}, func(line string) error {
				log = append(append(log, line...), '\n')
				return nil
			})
			return log, err
		}},
	)
	archive, items, err := gather.Archive(limited, name, sources, config.RecordedRedactor(cluster))
	if errors.Is(ctx.Err(), context.Canceled) {
		err = ctx.Err()
	}
	if err != nil {
		return report.Bundle{}, err
	}
	return report.Bundle{File: out, Items: items}, host.Caller().WriteFile(out, archive, 0o600)
}

// bundlePath settles where the bundle goes before any time is spent on it.
func bundlePath(out, name string) (string, error) {
	if info, err := os.Stat(out); out == "" || err == nil && info.IsDir() {
		out = filepath.Join(out, name)
	}
	// The file is put in place by a rename, which would replace a link or a device.
	if info, err := os.Lstat(out); err == nil && !info.Mode().IsRegular() {
		return "", report.Errorf(report.KindUsage, "%s is not a regular file", out).WithRemedy("Give --out a file or a directory.")
	}
	if info, err := os.Stat(filepath.Dir(out)); err != nil || !info.IsDir() {
		return "", report.Errorf(report.KindUsage, "there is no directory %s", filepath.Dir(out)).WithRemedy("Make it, or give --out another place.")
	}
	return out, nil
}
