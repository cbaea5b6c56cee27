package machine

import (
	"cmp"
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

const rebuildAdvice = "run `upikit rebuild` to delete the cluster and install it again"

// foreignObjectError returns the error for a name that is already used by an object that does not belong to this
// cluster.
func foreignObjectError(kind, name string, other vm.Owner) error {
	if other.ID == "" {
		return report.Errorf(report.KindHost, "a libvirt %s named %s already exists and was not created by upikit", kind, name).
			WithRemedy("Rename or delete it, or set a different metadata.name for this cluster.")
	}
	return report.Errorf(report.KindHost, "libvirt %s %s belongs to another cluster named %s (id %s)", kind, name, other.Cluster, other.ID).
		WithRemedy("Destroy that cluster, using the --state-dir that it was created with. " +
			"If its state directory is lost, run `upikit destroy --orphans`. Or set a different metadata.name for this cluster.")
}

// dataConflict returns an error if defining or starting the node would lose data, or change someone else's.
func (n node) dataConflict() error {
	return cmp.Or(n.nameConflict(), n.missingDiskConflict(), n.movedNVRAMConflict(), n.missingFirmwareConflict(), n.replaceFirmwareConflict())
}

// nameConflict returns an error if an object that does not belong to this cluster has the name of the node's domain or
// of one of its volumes.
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
			return report.Errorf(report.KindHost, "the disk of %s is attached to libvirt domain %s, and the expected domain %s does not exist",
				n.Name, other.Name, n.DomainName()).
				WithRemedy("If you renamed the domain, shut it down and run `%s domrename %s %s`.", suggest.Virsh(n.Host), shell.Quote(other.Name), n.DomainName())
		}
	}
	for _, name := range n.Volumes() {
		if n.pool.has(name) && !n.Record.InLedger(state.KindVolume, name) {
			return foreignObjectError("volume", name, vm.Owner{})
		}
	}
	return nil
}

// missingDiskConflict returns an error if a file of one of the node's disks is missing. upikit never replaces such a
// disk with a blank one automatically.
func (n node) missingDiskConflict() error {
	if !n.booted() || n.External {
		return nil
	}
	for i, disk := range n.Disks() {
		missing := n.missingVolume(disk)
		if missing == "" {
			continue
		}
		err := report.Errorf(report.KindHost, "disk %s of %s is missing: pool %s has no volume %s", disk.Target, n.Name, n.Record.Libvirt.Pool, missing)
		switch {
		case n.Role == report.RoleBootstrap:
			return errBootstrapLost()
		case n.Role == report.RoleMaster && i == 0:
			return err.WithRemedy("The disk contained the data of an etcd member. Restore the disk file, restore a snapshot, or %s.", rebuildAdvice)
		}
		return err.WithRemedy("Restore the disk file, or restore a snapshot. To continue without the data on that disk, run `upikit adopt`.")
	}
	return nil
}

func errBootstrapLost() error {
	return report.Errorf(report.KindBootstrap, "the bootstrap node stopped before bootstrapping finished, and cannot resume").
		WithRemedy("Start over: %s.", rebuildAdvice)
}

// unrecordedChanges lists the differences that show that libvirt has newer data than the record.
func (inv inventory) unrecordedChanges() []string {
	var signs []string
	for _, domain := range inv.domains {
		if !inv.record.InLedger(state.KindDomain, domain.Name) {
			signs = append(signs, "libvirt domain "+domain.Name+" is not in the state file")
			continue
		}
		if planned, present := inv.record.PlanWithLeaving().Node(domain.Node); present && !planned.External {
			n := inv.node(planned)
			signs = append(signs, n.unexpectedDisks()...)
			if n.keepsTPM() && !n.TPM {
				signs = append(signs, "the TPM of "+n.Name+" is not in the state file")
			}
		}
	}
	for _, v := range inv.pool.all {
		if inv.isUnrecordedVolume(v.Name) {
			signs = append(signs, "volume "+v.Name+" is not in the state file")
		}
	}
	return signs
}

// keepsTPM reports whether the node's domain has a TPM from upikit, with a state that belongs to its current disks.
func (n node) keepsTPM() bool {
	mayHaveState := n.tpm.exists || n.tpm.err != nil
	return n.domain.hasOwnTPM() && mayHaveState && n.bootAttempted() && !n.hasStaleDisks()
}

// unexpectedDisks lists the disks of the node's domain that the next start would replace with older ones.
func (n node) unexpectedDisks() []string {
	if n.domain != nil && n.domain.Host != n.Host && !n.hasStaleDisks() {
		return []string{fmt.Sprintf("%s is on host %s, but the state file expects host %s", n.Name, n.Record.Plan.HostName(n.domain.Host), n.Record.Plan.HostName(n.Host))}
	}
	var signs []string
	for _, disk := range n.Disks() {
		for _, file := range n.domain.diskFiles(disk.Target) {
			isTop := path.Base(file) == disk.Top && (!n.pool.has(disk.Top) || n.pool.byName[disk.Top].Path == file)
			awaitsNewLayer := !n.Record.WasCreated(state.KindVolume, disk.Top) && n.isOwnFile(file)
			if !isTop && !awaitsNewLayer {
				signs = append(signs, fmt.Sprintf("disk %s of %s uses the file %s, but the state file expects %s", disk.Target, n.Name, file, disk.Top))
			}
		}
	}
	return signs
}

// isUnrecordedVolume reports whether upikit created the volume after the record was written. A volume that only has the
// name that a new node needs does not count, because it could belong to anyone.
func (inv inventory) isUnrecordedVolume(name string) bool {
	parsed, ours := inv.pool.names.ParseVolume(name)
	if !ours || inv.inLedger(name) {
		return false
	}
	_, planned := inv.record.PlanWithLeaving().Node(parsed.Node)
	isCopy := !parsed.IsDisk && parsed.Layer > 0
	return parsed.IsMarker || isCopy || (parsed.Layer != inv.record.Layer && parsed.IsDisk) || !planned || inv.domainOf(parsed.Node) != nil
}

// belowUnrecordedVolumes lists the layers under the volumes that upikit created after the record was written. They
// include any overlay that was created with virsh and adopted since then.
func (inv inventory) belowUnrecordedVolumes() []string {
	var layers []string
	for _, v := range inv.pool.all {
		if inv.isUnrecordedVolume(v.Name) {
			layers = append(layers, inv.pool.chain(v.Name).layers[1:]...)
		}
	}
	return layers
}

// requireRecorded returns an error if libvirt has newer data than the record. It must be called before any VM is
// started, redefined or deleted.
func (inv inventory) requireRecorded() error {
	signs := inv.unrecordedChanges()
	if len(signs) == 0 {
		return nil
	}
	more := ""
	if len(signs) > 1 {
		more = fmt.Sprintf(" (and %d more differences)", len(signs)-1)
	}
	return report.Errorf(report.KindHost, "libvirt has newer data than the state file, so nothing was changed: %s%s", signs[0], more).
		WithRemedy("This happens after state.json is restored from an older backup, or after a snapshot is created with virsh. " +
			"Run `upikit adopt` to keep the disks as they are now, or restore the newest state.json.")
}
