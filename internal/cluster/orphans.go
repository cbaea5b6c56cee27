package cluster

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// knownHypervisors lists the hypervisors that may have VMs of a cluster. It works without the cluster's record.
func (c *command) knownHypervisors(ctx context.Context, cluster *state.Cluster) []string {
	if uris := cluster.BackupHosts(); len(uris) > 0 {
		return uris
	}
	return c.labHypervisors(ctx)
}

func (c *command) labHypervisors(ctx context.Context) []string {
	lab := c.loader.LoadLabOnly(ctx)
	if len(lab.Hosts) == 0 {
		return []string{lab.Libvirt.URI}
	}
	var uris []string
	for _, host := range lab.Hosts {
		uris = append(uris, host.URI)
	}
	return uris
}

// leftovers lists the objects on one hypervisor that belong to clusters with the given name, or to any cluster if name
// is empty.
func (c *command) leftovers(ctx context.Context, uri, name string) ([]machine.Leftover, error) {
	hypervisor, err := c.libvirt.Get(uri)
	if err != nil {
		return nil, err
	}
	all, err := machine.Leftovers(ctx, hypervisor)
	return slices.DeleteFunc(all, func(l machine.Leftover) bool { return name != "" && l.Owner.Cluster != name }), err
}

// recoverRecords builds a minimal record, enough for Destroy, for each cluster with the given name that has objects in
// libvirt. If id is set, it builds records only for that cluster, even if libvirt has none of its objects.
func (c *command) recoverRecords(ctx context.Context, name, id string, uris []string) ([]state.Record, error) {
	var records []state.Record
	for _, uri := range uris {
		hypervisor, err := c.libvirt.Get(uri)
		found := []machine.Leftover{{Owner: vm.Owner{Cluster: name, ID: id}}}
		if id == "" {
			found, err = c.leftovers(ctx, uri, name)
		}
		if err != nil {
			return nil, err
		}
		for _, leftover := range found {
			record, err := machine.RecoverRecord(ctx, hypervisor, uri, leftover.Owner)
			if err != nil {
				return nil, err
			}
			records = append(records, record)
		}
	}
	return records, nil
}

// requireNoOrphans fails if libvirt has objects of a cluster with the given name, or of any cluster if name is empty.
func (c *command) requireNoOrphans(ctx context.Context, name string, uris []string) error {
	for _, uri := range uris {
		found, err := c.leftovers(ctx, uri, name)
		switch {
		case ctx.Err() != nil:
			return cmp.Or(err, ctx.Err())
		case errors.Is(err, fs.ErrNotExist):
			// A host without libvirt has no VMs.
		case err != nil:
			c.report.Warn(warning.OrphansUnchecked, "could not check libvirt for orphaned VMs: "+err.Error(), report.Classify(err, report.KindHost).Remedy)
		case len(found) > 0:
			owner := found[0].Owner
			return report.Errorf(report.KindHost, "libvirt still has objects of cluster %s (ID %s), which is not in the state directory %s: %s",
				owner.Cluster, owner.ID, c.store, strings.Join(found[0].Objects, ", ")).
				WithRemedy("If the cluster was created with another --state-dir, specify that directory. "+
					"If its state is lost, run `upikit destroy --orphans --cluster %s`.", shell.Quote(owner.Cluster))
		}
	}
	return nil
}

// requireNotRenamed fails if a cluster with another name was created from the install-config. This happens when the
// user edits metadata.name after the installation.
func (c *command) requireNotRenamed(name string) error {
	file := c.loader.LocalFile()
	madeFrom := c.loader.ClustersCreatedFrom(file)
	if c.options.Cluster != "" || len(madeFrom) == 0 {
		return nil
	}
	return report.Errorf(report.KindUsage, "there is no cluster named %s, but cluster %s was created from %s and still exists", name, madeFrom[0], file).
		WithRemedy("To destroy that cluster, run `upikit destroy --cluster %s`.", madeFrom[0])
}
