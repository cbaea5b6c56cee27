package cluster

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// Render writes a new install's Ignition files and credentials into out, for any
// hypervisor, and returns their paths. Only with replace does it overwrite earlier ones.
func Render(ctx context.Context, o Options, out string, replace bool) ([]string, error) {
	in, built, err := o.standalone()
	if err != nil {
		return nil, err
	}
	// The warnings are about the disks of upikit's own machines, and these files are for any hypervisor.
	if _, err := checkExtras(ctx, in, built); err != nil {
		return nil, err
	}
	names := []string{"bootstrap.ign", "master.ign", "worker.ign", "metadata.json", "auth/kubeconfig", "auth/kubeadmin-password"}
	for _, node := range built.Nodes {
		names = append(names, control.NodeFiles(node)...)
	}
	if i := slices.IndexFunc(names, func(name string) bool { return present(filepath.Join(out, name)) }); i >= 0 && !replace {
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
	if err := cluster.Update(func(r *state.Record) { pin(r, in, built) }); err != nil {
		return nil, err
	}
	if _, err := engine.Run(ctx, o.world(cluster, in, connect(ctx, in.lab.Libvirt.URI)).Render(), o.emitStep); err != nil {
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
func (o Options) standalone() (inputs, report.Plan, error) {
	record, _, err := o.recorded()
	if err != nil {
		return inputs{}, report.Plan{}, err
	}
	in, err := o.read(record)
	if err != nil {
		return inputs{}, report.Plan{}, err
	}
	built, warnings, err := o.plan(in, record, nil)
	o.emitFindings(warnings)
	return in, built, err
}
