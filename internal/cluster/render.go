package cluster

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// Render writes a new install's Ignition files and credentials into out, for any
// hypervisor, and returns their paths. Only with replace does it overwrite earlier ones.
func Render(ctx context.Context, o Options, out string, replace bool) ([]string, error) {
	c := begin(ctx, o)
	defer c.close()
	in, built, warnings, err := c.standalone(ctx)
	c.report.Findings(warnings...)
	if err != nil {
		return nil, err
	}
	// The warnings are about the disks of upikit's own machines, and these files are for any hypervisor.
	if _, err := in.CheckExtras(ctx, built); err != nil {
		return nil, err
	}
	names := []string{"bootstrap.ign", "master.ign", "worker.ign", "metadata.json", "auth/kubeconfig", "auth/kubeadmin-password"}
	for _, node := range built.Nodes {
		names = append(names, control.NodeFiles(node)...)
	}
	if i := slices.IndexFunc(names, func(name string) bool { return config.Present(filepath.Join(out, name)) }); i >= 0 && !replace {
		return nil, report.Errorf(report.KindUsage, "%s exists, and may be a running cluster's only copy", filepath.Join(out, names[i])).
			WithRemedy("Choose another --out, or add --yes to replace the files.")
	}
	person := host.Caller()
	for _, name := range names {
		if err := person.MakeDir(filepath.Dir(filepath.Join(out, name))); err != nil {
			return nil, report.Errorf(report.KindUsage, "cannot write into %s: %w", out, err).WithRemedy("Choose another --out.")
		}
	}

	// The steps of `up` do the work, on a cluster that lasts as long as this command.
	scratch, err := os.MkdirTemp("", "upikit-render-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	cluster, err := state.Store(scratch).Open(built.Cluster, "render")
	if !errors.Is(err, state.ErrNoCluster) {
		return nil, err
	}
	defer cluster.Close()
	if err := cluster.Update(func(r *state.Record) { in.Pin(r, built) }); err != nil {
		return nil, err
	}
	if _, err := engine.Run(ctx, c.install(cluster, in).Render(), c.report.Step); err != nil {
		return nil, err
	}

	var written []string
	for _, name := range append(names, "auth/ssh-key") {
		source := filepath.Join(cluster.Current().Configs(), name)
		if name == "auth/ssh-key" {
			source = cluster.SSHKey()
		}
		data, err := os.ReadFile(source)
		if err == nil {
			err = person.WriteFile(filepath.Join(out, name), data, 0o600)
		}
		if err != nil {
			return nil, err
		}
		written = append(written, filepath.Join(out, name))
	}
	return written, nil
}

// standalone plans for one stage run alone. The subnet is then the user's own business,
// so the host is not consulted, and every stage comes to the same addresses.
func (c *command) standalone(ctx context.Context) (config.Inputs, report.Plan, []report.Finding, error) {
	record, in, err := c.load(ctx)
	if err != nil {
		return in, report.Plan{}, nil, err
	}
	built, warnings, err := in.Plan(record, config.Host{})
	return in, built, warnings, err
}
