package teach

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/internal/machine/nodeboot"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/internal/text/suggest"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// machinesTutor writes the lessons on making and deleting VMs.
type machinesTutor struct{ tutor }

func (t machinesTutor) teachMachines(role report.Role) (Tutorial, error) {
	lesson := report.Lesson{Why: map[report.Role]string{
		report.RoleBootstrap: "A cluster manages its own machines, so the first ones need a cluster to join. The bootstrap node is that cluster: " +
			"it pulls the release, serves configs on port 22623 and runs a temporary API on 6443.",
		report.RoleMaster: "The control plane's nodes ask api-int for their config, and retry until the bootstrap node serves it. " +
			"So they can start now, and a console full of failed attempts is usual.",
		report.RoleWorker: "Workers get their config from the finished control plane; the bootstrap node refuses them. Starting them last also saves memory.",
	}[role], Hints: []string{
		"`upikit logs NODE --follow` shows a node's console, and `upikit status` how far it has come.",
		"To change a machine that has not booted, run `" + suggest.Virsh("") + " undefine NAME` and define it again. Keep the <metadata> element.",
	}}
	var later []report.Action
	for _, node := range t.record.Plan.WithRole(role) {
		m := nodeboot.Node{Node: node, Record: t.record}
		now, then, err := t.startByHand(m)
		if err != nil {
			return Tutorial{}, err
		}
		if report.Remote(node.Host) {
			now[0].Purpose = "On the host " + t.record.Plan.HostName(node.Host) + ", with a copy of these files: " + now[0].Purpose
		}
		lesson.Actions, later = append(lesson.Actions, now...), append(later, then...)
		lesson.Undo = append(lesson.Undo, t.deleteByHand(m)...)
	}
	lesson.Actions = append(lesson.Actions, later...)
	return Tutorial{Lesson: lesson, Review: t.Group(role).ReviewByHand}, nil
}

func (t machinesTutor) domainFile(m nodeboot.Node, installer bool) (report.File, error) {
	name := m.Name + ".xml"
	if installer {
		name = m.Name + "-live.xml"
	}
	var disks []vm.Disk
	for i, disk := range m.Disks() {
		var backing []string
		for _, layer := range disk.Below {
			backing = append(backing, t.inPool(layer))
		}
		if i == 0 && !m.Installs() {
			backing = append(backing, t.inPool(t.base()))
		}
		disks = append(disks, vm.Disk{Path: t.inPool(disk.Top), Backing: backing})
	}
	domain := m.Domain(disks)
	if installer {
		domain = m.LiveDomain(disks)
	}
	document, err := domain.XML()
	return report.File{Name: name, Content: document + "\n"}, err
}

// startByHand gives what starts a node, and what must wait until its live system has installed it.
func (t machinesTutor) startByHand(m nodeboot.Node) (now, later []report.Action, err error) {
	show := func(lines []string) []string { return slices.Concat([]string{"cat <<END"}, lines, []string{"END"}) }
	typing := show(m.ConsoleCommands(hashByHand(m)))
	if m.External {
		return []report.Action{
			act("Boot the machine that is to be "+m.Name+" from the release's live ISO, and type the lines that this prints.", typing...),
			act("Or boot it into iPXE, press Ctrl-B, and type these.", show(m.IPXECommands())...),
		}, nil, nil
	}
	name := t.record.Names().Domain(m.Name)
	fromDisk, err := t.domainFile(m, false)
	if err != nil {
		return nil, nil, err
	}
	if t.record.Generation.Boots[m.Name].Confirmed {
		return []report.Action{actWith(fromDisk, m.Name+" has booted before, so it only needs starting.",
			shell.Sprintf("virsh dominfo %s >/dev/null || virsh define "+fromDisk.Name, name), shell.Sprintf("virsh start %s", name))}, nil, nil
	}
	var disks []string
	for i, size := range append([]int{m.DiskGiB}, m.ExtraDisksGiB...) {
		backing := ""
		if i == 0 && !m.Installs() {
			backing = shell.Sprintf("-F qcow2 -b %s ", t.inPool(t.base()))
		}
		// qemu-img would overwrite a disk without a word.
		disks = append(disks, shell.Sprintf("disk=%s", t.inPool(m.Disks()[i].Top)), fmt.Sprintf(`[ -e "$disk" ] || qemu-img create -f qcow2 %s"$disk" %dG`, backing, size))
	}
	put := func(file, volume string) string { return shell.Sprintf("cp %s %s", file, t.inPool(volume)) }
	start := []string{"virsh define " + fromDisk.Name, shell.Sprintf("virsh start %s", name)}
	if !m.Installs() {
		return []report.Action{actWith(fromDisk, "Make and start "+m.Name+". QEMU hands it its Ignition config as a firmware file.",
			slices.Concat(disks, []string{put(configsDir+control.NodeFile(m.Name), t.record.Names().Config(m.Name))}, start)...)}, nil, nil
	}
	live, err := t.domainFile(m, true)
	now = []report.Action{actWith(live, "Boot "+m.Name+" into the live system, with an empty disk. This domain ends when that reboots, or it would install for ever.",
		append(disks, put(kernelFile, t.record.Names().Kernel(m.Name)), put(initramfsFile, t.record.Names().Initramfs(m.Name)),
			put(configsDir+control.LiveFile(m.Name), t.record.Names().LiveConfig(m.Name)), "virsh create "+live.Name)...)}
	if m.Boot == report.BootManual {
		virsh := suggest.Virsh("")
		if report.Remote(m.Host) {
			virsh = suggest.Virsh(m.Host)
		}
		later = append(later, act("Run `"+virsh+" console "+name+"` in a terminal of its own, and type there the lines that this prints.", typing...))
	}
	wait := shell.Sprintf("while virsh list --name | grep -x %s >/dev/null; do sleep 2; done", name)
	return now, append(later, actWith(fromDisk, "Once "+m.Name+" is installed, start it from its disk.", append([]string{wait}, start...)...)), err
}

func (t machinesTutor) deleteByHand(m nodeboot.Node) []string {
	if m.External {
		return nil
	}
	name, remove := t.record.Names().Domain(m.Name), "rm -f"
	for _, volume := range m.Volumes() {
		remove += " " + shell.Quote(t.inPool(volume))
	}
	return []string{shell.Sprintf("virsh destroy %s", name), shell.Sprintf("virsh undefine %s", name), remove, shell.Sprintf("rm -f %s{,-serial}.log", strings.TrimSuffix(vm.SerialLog(name), "-serial.log"))}
}

func (t machinesTutor) teachRemoval(context.Context) (Tutorial, error) {
	node, _ := t.record.Plan.Node(layout.BootstrapNode)
	remove := act("Delete the machine.", t.deleteByHand(nodeboot.Node{Node: node, Record: t.record})...)
	if node.External {
		remove.Purpose = "Switch the bootstrap machine off. Once wiped, it can be a worker."
	}
	review := func(ctx context.Context) ([]string, error) {
		missing := servicesTutor(t).reviewWithdrawal(ctx)
		domains, files, err := t.Remover.Remains(ctx, layout.BootstrapNode)
		for _, domain := range domains {
			missing = append(missing, "libvirt still has the domain "+domain)
		}
		for _, file := range files {
			missing = append(missing, file+" is still there")
		}
		return missing, err
	}
	return Tutorial{Review: review, Lesson: report.Lesson{
		Why:     "The bootstrap node has done its work, and is never needed again. It holds the cluster's keys, so it should not linger.",
		Actions: append(servicesTutor(t).withdrawalByHand(), remove),
		Hints:   []string{"HAProxy's -sf starts a new process, and gives the old one a moment to finish its connections."},
	}}, nil
}
