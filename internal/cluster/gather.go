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
	// servicesLogLines is the maximum number of lines from the services' log in a bundle.
	servicesLogLines = 20000
)

// Gather writes a bundle for a bug report to out, or to a new file in the working directory. It takes no lock. A source
// that has not responded by ctx's deadline, or within gatherLimit, is omitted.
func Gather(ctx context.Context, o Options, out string) (report.Bundle, error) {
	c := newCommand(ctx, o)
	defer c.close()
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return report.Bundle{}, err
	}
	if _, err := os.Stat(cluster.SSHKey()); errors.Is(err, fs.ErrPermission) {
		return report.Bundle{}, report.Errorf(report.KindHost,
			"`upikit gather` needs root to read the logs and to remove secrets from them: %w", fs.ErrPermission).
			WithRemedy("Run it with sudo.")
	}
	record := cluster.Record()
	name := "upikit-" + record.Plan.Cluster + "-" + time.Now().UTC().Format("20060102-150405")
	out, err = bundlePath(out, name+".tar.gz")
	if err != nil {
		return report.Bundle{}, err
	}
	limited, cancel := context.WithTimeout(ctx, gatherLimit)
	defer cancel()
	o.Cluster = record.Plan.Cluster
	o.Events = nil
	libvirt := machine.NewConnections(limited, c.platform.Dial)
	defer libvirt.Close()
	sources := append(gather.Sources(cluster, libvirt.Get),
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
	return report.Bundle{File: out, Items: items}, host.InvokingUser().WriteFile(out, archive, 0o600)
}

// bundlePath returns the path of the bundle. It checks the path first, so that no time is spent on a bundle that cannot
// be written.
func bundlePath(out, name string) (string, error) {
	if info, err := os.Stat(out); out == "" || (err == nil && info.IsDir()) {
		out = filepath.Join(out, name)
	}
	// The file is put in place by a rename, which would replace a link or a device.
	if info, err := os.Lstat(out); err == nil && !info.Mode().IsRegular() {
		return "", report.Errorf(report.KindUsage, "%s is not a regular file", out).WithRemedy("Set --out to a regular file or a directory.")
	}
	if info, err := os.Stat(filepath.Dir(out)); err != nil || !info.IsDir() {
		return "", report.Errorf(report.KindUsage, "directory %s does not exist", filepath.Dir(out)).
			WithRemedy("Create the directory, or specify another path with --out.")
	}
	return out, nil
}
