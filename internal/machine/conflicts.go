package machine

import (
	"fmt"
	"path"
	"slices"

	"github.com/upikit/upikit/internal/machine/nodeboot"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/internal/text/suggest"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

const rebuildAdvice = "run `upikit rebuild` for a new install"

// foreignObjectError is the error for a name that someone else's object has.
func foreignObjectError(kind, name string, other vm.Owner) error {
	if other.ID == "" {
		return report.Errorf(report.KindHost, "libvirt has a %s named %s that upikit did not make", kind, name).
			WithRemedy("Rename or remove it, or give this cluster another metadata.name.")
	}
	return report.Errorf(report.KindHost, "the %s %s belongs to another cluster named %s (id %s)", kind, name, other.Cluster, other.ID).
		WithRemedy("Destroy that cluster with the --state-dir that made it or, if its state is lost, with `upikit destroy --orphans`. Or give this one another metadata.name.")
}

// nameConflict finds someone else's object in the place of the node's domain or of one of its volumes.
func (n node) nameConflict() error {
	for _, other := range n.otherDomains {
		sameOwner := other.Owner == nodeboot.Owner(n.Record)
		hasOurDisk := slices.ContainsFunc(other.Disks, func(file string) bool { return path.Base(file) == n.Disks()[0].Top })
		switch {
		case other.Name == n.DomainName() && sameOwner:
			return foreignObjectError("domain", other.Name, vm.Owner{})
		case other.Name == n.DomainName():
			return foreignObjectError("domain", other.Name, other.Owner)
		case n.domain == nil && sameOwner && hasOurDisk:
			return report.Errorf(report.KindHost, "the disk of %s is attached to the domain %s, and there is no domain %s", n.Name, other.Name, n.DomainName()).
				WithRemedy("If you renamed it, shut it down and run `%s domrename %s %s`.", suggest.Virsh(n.Host), shell.Quote(other.Name), n.DomainName())
		}
	}
	for _, name := range n.Volumes() {
		if n.pool.has(name) && !n.Record.Entered(state.KindVolume, name) {
			return foreignObjectError("volume", name, vm.Owner{})
		}
	}
	return nil
}

// missingDiskConflict finds a disk whose file is gone. upikit never puts a blank disk in its place by itself.
func (n node) missingDiskConflict() error {
	if !n.booted() || n.External {
		return nil
	}
	for i, disk := range n.Disks() {
		missing := n.missingVolume(disk)
		if missing == "" {
			continue
		}
		err := report.Errorf(report.KindHost, "the disk %s of %s is gone: pool %s has no volume %s", disk.Target, n.Name, n.Record.Libvirt.Pool, missing)
		switch {
		case n.Role == report.RoleBootstrap:
			return errBootstrapLost()
		case n.Role == report.RoleMaster && i == 0:
			return err.WithRemedy("It held an etcd member. Put the file back, restore a snapshot, or %s.", rebuildAdvice)
		}
		return err.WithRemedy("Put the file back, or restore a snapshot. To go on without its data, run `upikit adopt`.")
	}
	return nil
}

func errBootstrapLost() error {
	return report.Errorf(report.KindBootstrap, "the bootstrap node stopped before it had finished, and cannot resume").
		WithRemedy("Start again: %s.", rebuildAdvice)
}

// unrecordedChanges lists the signs that libvirt has newer data than the record knows.
func (inv inventory) unrecordedChanges() []string {
	var signs []string
	for _, domain := range inv.domains {
		if !inv.record.Entered(state.KindDomain, domain.Name) {
			signs = append(signs, "the domain "+domain.Name+" is not in the state file")
			continue
		}
		if planned, present := inv.record.Present().Node(domain.Node); present && !planned.External {
			signs = append(signs, inv.node(planned).unexpectedDisks()...)
		}
	}
	for _, v := range inv.pool.all {
		if inv.isUnrecordedVolume(v.Name) {
			signs = append(signs, "the volume "+v.Name+" is not in the state file")
		}
	}
	return signs
}

// unexpectedDisks lists the disks of the node's domain that the next start would replace with older ones.
func (n node) unexpectedDisks() []string {
	if n.domain != nil && n.domain.Host != n.Host && !n.hasStaleDisks() {
		return []string{fmt.Sprintf("%s is on the host %s, not on %s", n.Name, n.Record.Plan.HostName(n.domain.Host), n.Record.Plan.HostName(n.Host))}
	}
	var signs []string
	for _, disk := range n.Disks() {
		for _, file := range n.domain.diskFiles(disk.Target) {
			isTop := path.Base(file) == disk.Top && (!n.pool.has(disk.Top) || n.pool.byName[disk.Top].Path == file)
			awaitsNewLayer := !n.Record.Made(state.KindVolume, disk.Top) && n.isOwnFile(file)
			if !isTop && !awaitsNewLayer {
				signs = append(signs, fmt.Sprintf("the disk %s of %s is %s, and the state file expects %s", disk.Target, n.Name, file, disk.Top))
			}
		}
	}
	return signs
}

// isUnrecordedVolume says whether upikit made the volume after the record was written. A volume that merely
// has the name which a new node needs could be anyone's.
func (inv inventory) isUnrecordedVolume(name string) bool {
	parsed, ours := inv.pool.names.ParseVolume(name)
	if !ours || inv.inLedger(name) {
		return false
	}
	_, planned := inv.record.Present().Node(parsed.Node)
	return parsed.IsMarker || parsed.Layer != inv.record.Layer && parsed.IsDisk || !planned || inv.domainOf(parsed.Node) != nil
}

// requireRecorded is the check that comes before any machine is started, redefined or deleted.
func (inv inventory) requireRecorded() error {
	signs := inv.unrecordedChanges()
	if len(signs) == 0 {
		return nil
	}
	more := ""
	if len(signs) > 1 {
		more = fmt.Sprintf(" (and %d more differences)", len(signs)-1)
	}
	return report.Errorf(report.KindHost, "libvirt has newer data than the state file knows, so nothing was changed: %s%s", signs[0], more).
		WithRemedy("This happens after state.json is restored from an older backup, or after a snapshot made with virsh. " +
			"Run `upikit adopt` to keep the disks as they are now, or put the newest state.json back.")
}
