package machine

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/text/suggest"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// adoptDisks records the current layers of each of the node's disks as the frozen layers below the new top layer.
func (a *Adoption) adoptDisks(planned *report.Node) error {
	n := a.inv.node(*planned)
	if n.domain != nil && n.domain.Host != n.Host {
		return cannotAdopt("%s is not on the host that the state file specifies", n.Name)
	}
	known := n.Disks()
	for index := 0; ; index++ {
		name := a.inv.pool.names.Disk(n.Name, index)
		newest, err := a.newestLayer(n, index)
		if err != nil {
			return err
		}
		chain := a.inv.pool.chain(newest)
		intact := newest != "" && chain.missing == ""
		switch {
		case intact:
			if index == 0 && n.domain == nil {
				a.Losses = append(a.Losses, n.Name+" has no VM and will be recreated from its newest remaining disk ("+newest+")")
			}
			a.keepDisk(planned, index, chain)
			a.next.Generation.Below[name] = chain.layers
		case index >= len(known):
			return nil
		case index == 0 && n.Role == report.RoleMaster:
			return report.Errorf(report.KindHost, "the boot disk of %s is missing; it contained the data of an etcd member", n.Name).
				WithRemedy("Nothing was changed. Restore the disk file, restore a snapshot, or %s.", rebuildAdvice)
		case index == 0:
			a.Losses = append(a.Losses, n.Name+" will get a new boot disk and rejoin the cluster as a new node")
			delete(a.next.Generation.Boots, n.Name)
		case n.missingVolume(known[index]) != "" || newest != "":
			a.Losses = append(a.Losses, fmt.Sprintf("disk %s of %s will be replaced with a blank disk", vm.DiskTarget(index), n.Name))
		}
	}
}

// keepDisk adds an existing disk to the plan, with its actual size and base image.
func (a *Adoption) keepDisk(planned *report.Node, index int, disk chain) {
	size := a.inv.pool.byName[disk.layers[0]].SizeGiB
	if index > 0 {
		extra := slices.Clone(planned.ExtraDisksGiB)
		if index > len(extra) {
			extra = append(extra, 0)
		}
		extra[index-1] = size
		planned.ExtraDisksGiB = extra
		return
	}
	planned.DiskGiB = size
	boot := a.next.Generation.Boots[planned.Name]
	a.next.Generation.Boots[planned.Name] = state.Boot{At: cmp.Or(boot.At, time.Now().UTC()), Confirmed: true, Butane: boot.Butane}
	if base := path.Base(disk.files[len(disk.files)-1]); layout.IsBaseVolume(base) {
		a.next.Image.Volume = base
	}
}

// newestLayer returns the volume that the node's domain uses as the given disk. If the node has no domain, it returns
// the disk's highest layer, unless the record lists that layer as frozen. It returns "" if there is no such volume.
func (a *Adoption) newestLayer(n node, index int) (string, error) {
	if files := n.domain.diskFiles(vm.DiskTarget(index)); len(files) > 0 {
		// If the domain is running, the last file is the one in use.
		file := files[len(files)-1]
		name := path.Base(file)
		if strings.HasPrefix(name, n.pool.names.NodePrefix(n.Name)) && (!n.pool.has(name) || n.pool.byName[name].Path == file) {
			return name, nil
		}
		if index >= len(n.Disks()) {
			// The user attached this disk.
			return "", nil
		}
		return "", report.Errorf(report.KindHost, "disk %s of %s uses the file %s, which is not one of the node's volumes in pool %s",
			vm.DiskTarget(index), n.Name, file, n.Record.Libvirt.Pool).
			WithRemedy("If it is an overlay, merge it into its backing file: run `%s blockcommit --shallow --active --pivot %s %s`. "+
				"If it is your own disk, attach it as vdz instead.",
				suggest.Virsh(n.Host), n.DomainName(), vm.DiskTarget(index))
	}
	if n.domain != nil {
		return "", nil
	}
	newest := ""
	highest := a.inv.record.Layer
	for _, v := range n.pool.all {
		parsed, _ := n.pool.names.ParseVolume(v.Name)
		if parsed.IsDisk && parsed.Node == n.Name && parsed.Disk == index && parsed.Layer >= highest {
			newest = v.Name
			highest = parsed.Layer
		}
	}
	return newest, nil
}

// dropChangedSnapshots removes from the record the snapshots whose layers are missing or have been modified.
func (a *Adoption) dropChangedSnapshots() {
	var written []string
	for _, domain := range a.inv.domains {
		for _, file := range domain.diskFiles("") {
			written = append(written, path.Base(file))
		}
	}
	changed := func(disk string, layers []string) bool {
		parsed, _ := a.inv.pool.names.ParseVolume(disk)
		mergedInto := func(v volume) bool {
			return !a.inv.inLedger(v.Name) && strings.HasPrefix(v.Name, a.inv.pool.names.MergeMarkerPrefix(parsed.Node, layers[0]))
		}
		wasWritten := func(layer string) bool { return slices.Contains(written, layer) }
		return a.inv.pool.chain(layers[0]).missing != "" || slices.ContainsFunc(a.inv.pool.all, mergedInto) || slices.ContainsFunc(layers, wasWritten)
	}
	a.next.Snapshots = slices.DeleteFunc(a.next.Snapshots, func(snapshot state.Snapshot) bool {
		damaged := false
		for disk, layers := range snapshot.Generation.Below {
			damaged = damaged || (len(layers) > 0 && changed(disk, layers))
		}
		for _, volume := range snapshot.Generation.FirmwareCopies {
			damaged = damaged || !a.inv.pool.has(volume)
		}
		if damaged {
			a.Losses = append(a.Losses, "snapshot "+snapshot.Name+" will be deleted because its volumes have changed or are missing")
		}
		return damaged
	})
}

// dropMemory discards the memory of a suspended cluster, because nothing shows that it matches the adopted disks.
func (a *Adoption) dropMemory() {
	isUnrecordedMemory := func(v volume) bool {
		parsed, _ := a.inv.pool.names.ParseVolume(v.Name)
		return parsed.IsMemory && !a.inv.inLedger(v.Name)
	}
	if a.next.Suspended() || slices.ContainsFunc(a.inv.pool.all, isUnrecordedMemory) {
		a.Losses = append(a.Losses, "the nodes will boot from their disks instead of resuming any saved memory")
	}
	a.next.Memory = nil
}

// adoptLedger adds the cluster's existing domains and volumes to the ledger, and starts a new layer above all existing
// ones.
func (a *Adoption) adoptLedger() {
	inUse := append(a.next.Generation.FrozenLayers(), a.inv.belowUnrecordedVolumes()...)
	unlisted := false
	for _, v := range a.inv.pool.all {
		parsed, _ := a.inv.pool.names.ParseVolume(v.Name)
		a.next.Layer = max(a.next.Layer, parsed.Layer)
		if a.inv.inLedger(v.Name) || (!a.inv.isUnrecordedVolume(v.Name) && !slices.Contains(inUse, v.Name)) {
			continue
		}
		unlisted = unlisted || (parsed.Layer > a.inv.record.Layer && !parsed.IsMemory)
		node, _, _ := strings.Cut(strings.TrimPrefix(v.Name, a.inv.pool.names.VolumePrefix()), ".")
		a.next.AddToLedger(state.PhaseCreated, state.Object{Host: v.host, Kind: state.KindVolume, Name: v.Name, Node: node, Pool: a.next.Libvirt.Pool})
	}
	a.next.Layer++
	for _, domain := range a.inv.domains {
		a.next.AddToLedger(state.PhaseCreated, state.Object{Host: domain.Host, Kind: state.KindDomain, Name: domain.Name, Node: domain.Node})
	}
	if unlisted {
		a.Losses = append(a.Losses, "snapshots that were created after this state file was written will be deleted")
	}
}
