package steps

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/fleet"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/internal/text/suggest"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

func (t tutor) teachMachines(role report.Role) (Tutorial, error) {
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
		m := machine{Node: node, record: t.record}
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
	review := func(ctx context.Context, hypervisor *fleet.Fleet) ([]string, error) {
		return t.reviewMachines(ctx, hypervisor, role)
	}
	return Tutorial{Lesson: lesson, Review: t.reviewing(review)}, nil
}

func (t tutor) domainFile(m machine, installer bool) (report.File, error) {
	name := m.Name + ".xml"
	if installer {
		name = m.Name + "-live.xml"
	}
	document, err := t.domainOf(m, t.poolDir, t.inPool(t.base()), installer).XML()
	return report.File{Name: name, Content: document + "\n"}, err
}

// startByHand gives what starts a node, and what must wait until its live system has installed it.
func (t tutor) startByHand(m machine) (now, later []report.Action, err error) {
	show := func(lines []string) []string { return slices.Concat([]string{"cat <<END"}, lines, []string{"END"}) }
	typing := show(m.consoleCommands(m.hashByHand()))
	if m.External {
		return []report.Action{
			act("Boot the machine that is to be "+m.Name+" from the release's live ISO, and type the lines that this prints.", typing...),
			act("Or boot it into iPXE, press Ctrl-B, and type these.", show(m.ipxeCommands())...),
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
		disks = append(disks, shell.Sprintf("disk=%s", t.inPool(m.diskName(i))), fmt.Sprintf(`[ -e "$disk" ] || qemu-img create -f qcow2 %s"$disk" %dG`, backing, size))
	}
	put := func(file, volume string) string { return shell.Sprintf("cp %s %s", file, t.inPool(volume)) }
	start := []string{"virsh define " + fromDisk.Name, shell.Sprintf("virsh start %s", name)}
	if !m.Installs() {
		return []report.Action{actWith(fromDisk, "Make and start "+m.Name+". QEMU hands it its Ignition config as a firmware file.",
			slices.Concat(disks, []string{put(configsAtHand+control.NodeFile(m.Name), m.configName())}, start)...)}, nil, nil
	}
	live, err := t.domainFile(m, true)
	now = []report.Action{actWith(live, "Boot "+m.Name+" into the live system, with an empty disk. This domain ends when that reboots, or it would install for ever.",
		append(disks, put(kernelAtHand, m.kernelName()), put(initramfsAtHand, m.initramfsName()),
			put(configsAtHand+control.LiveFile(m.Name), m.liveConfigName()), "virsh create "+live.Name)...)}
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

func (t tutor) deleteByHand(m machine) []string {
	if m.External {
		return nil
	}
	name, remove := t.record.Names().Domain(m.Name), "rm -f"
	for _, volume := range m.volumeNames() {
		remove += " " + shell.Quote(t.inPool(volume))
	}
	return []string{shell.Sprintf("virsh destroy %s", name), shell.Sprintf("virsh undefine %s", name), remove, shell.Sprintf("rm -f %s{,-serial}.log", strings.TrimSuffix(vm.SerialLog(name), "-serial.log"))}
}

// reviewMachines also records each node that runs, since its configs can then no longer change.
func (t tutor) reviewMachines(ctx context.Context, hypervisor *fleet.Fleet, role report.Role) (missing []string, err error) {
	machines, err := t.survey(ctx, hypervisor, role)
	for _, m := range machines {
		fault := m.fault()
		if fault != "" {
			missing = append(missing, fault)
		}
		if m.External || !m.running() || m.record.Generation.Boots[m.Name].Confirmed {
			continue
		}
		if err := t.updateBoot(m, func(boot *state.Boot) { boot.Confirmed = !m.installing() }); err != nil {
			return nil, err
		}
	}
	return missing, err
}

func (m machine) fault() string {
	switch {
	case m.External:
		return ""
	case !m.hasDisk:
		return m.Name + " has no disk " + m.diskName(0)
	case m.domain == nil:
		return m.Name + " has a disk, but libvirt has no domain " + m.record.Names().Domain(m.Name)
	case !strings.EqualFold(m.domain.MAC, m.MAC):
		return fmt.Sprintf("%s has the MAC %s, and gets its address only as %s", m.Name, m.domain.MAC, m.MAC)
	case !m.running():
		return m.Name + " is defined, but " + m.domain.State
	case m.domain.DirectKernel:
		return m.Name + " still runs the live system"
	}
	return ""
}

func (t tutor) teachRemoval(context.Context) (Tutorial, error) {
	node, _ := t.record.Plan.Node(bootstrapNode)
	remove := act("Delete the machine.", t.deleteByHand(machine{Node: node, record: t.record})...)
	if node.External {
		remove.Purpose = "Switch the bootstrap machine off. Once wiped, it can be a worker."
	}
	review := func(ctx context.Context, hypervisor *fleet.Fleet) ([]string, error) {
		missing := t.reviewWithdrawal(ctx)
		domains, volumes, err := t.owned(ctx, hypervisor, bootstrapNode)
		for _, domain := range domains {
			missing = append(missing, "libvirt still has the domain "+domain.Name)
		}
		for _, volume := range volumes {
			missing = append(missing, volume.Path+" is still there")
		}
		return missing, err
	}
	return Tutorial{Review: t.reviewing(review), Lesson: report.Lesson{
		Why:     "The bootstrap node has done its work, and is never needed again. It holds the cluster's keys, so it should not linger.",
		Actions: append(t.withdrawalByHand(), remove),
		Hints:   []string{"HAProxy's -sf starts a new process, and gives the old one a moment to finish its connections."},
	}}, nil
}
