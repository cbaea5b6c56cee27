package cluster

import (
	"context"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// HostBoot starts the cluster if autostart is enabled in its lab.yaml. It does nothing if another command has the
// cluster's lock.
func HostBoot(ctx context.Context, o Options) error {
	c := newCommand(ctx, o)
	defer c.close()
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return err
	}
	settings := cluster.Record().Settings
	if in, _, err := c.loadClusterFiles(ctx, cluster.Record()); err == nil {
		settings = in.Settings()
	}
	if !settings.Autostart {
		return nil
	}
	// A busy cluster is not an error: `up` starts the unit when it installs it, and has the lock at that time.
	if _, err := c.start(ctx); err != nil && report.Classify(err, report.KindOther).Kind != report.KindBusy {
		return err
	}
	return nil
}

// HostShutdown shuts the nodes down. It takes no lock, because the host will not wait for the command that has it.
func HostShutdown(ctx context.Context, o Options) error {
	c := newCommand(ctx, o)
	defer c.close()
	cluster, err := c.loader.Existing(ctx)
	if err != nil {
		return err
	}
	record := cluster.Record()
	// libvirt exits when it is idle, and systemd starts no daemon during a shutdown.
	if !host.MayRunDomainOf(host.DomainStatusDir, record.ID) {
		record = withoutLocalHypervisor(record)
	}
	_, err = engine.Run(ctx, c.runtime(state.View(cluster.Paths, record)).StopMachines(false), c.report.Step)
	return err
}

// withoutLocalHypervisor returns a copy of the record without any reference to this host's libvirt, so that no
// connection to it is opened.
func withoutLocalHypervisor(record state.Record) state.Record {
	nodeIsLocal := func(node report.Node) bool { return isLocalLibvirt(node.Host) }
	record.Plan.Nodes = slices.DeleteFunc(slices.Clone(record.Plan.Nodes), nodeIsLocal)
	record.Leaving = slices.DeleteFunc(slices.Clone(record.Leaving), nodeIsLocal)
	record.Ledger = slices.DeleteFunc(slices.Clone(record.Ledger), func(object state.Object) bool { return isLocalLibvirt(object.Host) })
	if isLocalLibvirt(record.Libvirt.URI) {
		record.Libvirt.URI = ""
	}
	return record
}

// isLocalLibvirt reports whether uri refers to this host's libvirt. It returns false for a socket outside libvirt's own
// directory, which may be forwarded from another host.
func isLocalLibvirt(uri string) bool {
	parsed, err := url.Parse(uri)
	if err != nil || report.Remote(uri) {
		return false
	}
	socket := parsed.Query().Get("socket")
	return socket == "" || path.Dir(strings.TrimPrefix(socket, "/var")) == "/run/libvirt"
}
