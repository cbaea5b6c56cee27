package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// measure is one of a machine's three sizes.
type measure struct {
	key  string
	of   func(labconfig.Machine) int
	show func(int) string
}

func measures() []measure {
	return []measure{
		{"cpus", func(m labconfig.Machine) int { return m.CPUs }, func(n int) string { return fmt.Sprint(n) }},
		{"memory", func(m labconfig.Machine) int { return m.MemoryMiB }, showMiB},
		{"disk", func(m labconfig.Machine) int { return m.DiskGiB }, func(n int) string { return fmt.Sprint(n, "Gi") }},
	}
}

func showMiB(n int) string {
	if n%1024 == 0 {
		return fmt.Sprint(n/1024, "Gi")
	}
	return fmt.Sprint(n, "Mi")
}

func sizeOf(n report.Node) labconfig.Machine {
	return labconfig.Machine{CPUs: n.CPUs, MemoryMiB: n.MemoryMiB, DiskGiB: n.DiskGiB}
}

// minimum is OKD's documented least for a node of the pool, and words for it.
func (b *builder) minimum(p pool) (labconfig.Machine, string) {
	switch alone := len(b.plan.Nodes) == 2; {
	case p.role == report.RoleWorker:
		return labconfig.Machine{CPUs: 2, MemoryMiB: 8 << 10, DiskGiB: 100}, "minimum for a worker"
	case p.role == report.RoleBootstrap:
		return labconfig.Machine{CPUs: 4, MemoryMiB: 16 << 10, DiskGiB: 100}, "minimum for the bootstrap node"
	case alone:
		// The newest releases allow 4 vCPUs, with a warning that hardly anything is then left for workloads.
		return labconfig.Machine{CPUs: 8, MemoryMiB: 16 << 10, DiskGiB: 120}, "recommended size for a single node"
	}
	return labconfig.Machine{CPUs: 4, MemoryMiB: 16 << 10, DiskGiB: 100}, "minimum for a control-plane node"
}

// checkSizes gives at most one warning a pool, naming its smallest sizes.
func (b *builder) checkSizes() {
	overrides := b.overrides()
	for _, p := range b.pools() {
		nodes := slices.DeleteFunc(b.plan.WithRole(p.role), func(n report.Node) bool { return n.External })
		if len(nodes) == 0 {
			continue
		}
		minimum, what := b.minimum(p)
		var have, want []string
		var at yamldoc.Place
		for _, m := range measures() {
			smallest := slices.MinFunc(nodes, func(x, y report.Node) int { return m.of(sizeOf(x)) - m.of(sizeOf(y)) })
			size := m.of(sizeOf(smallest))
			if size >= m.of(minimum) {
				continue
			}
			have, want = append(have, m.key+": "+m.show(size)), append(want, m.key+": "+m.show(m.of(minimum)))
			switch {
			case m.of(overrides[smallest.Name].Machine) > 0:
				at = cmp.Or(at, b.Lab.Locate("nodes."+smallest.Name+"."+m.key))
			case m.of(p.stated) > 0:
				at = cmp.Or(at, b.Lab.Locate(p.key+"."+m.key))
			}
		}
		if len(have) > 0 {
			// Only a single node's default is under its minimum.
			at = cmp.Or(at, b.inInstall("controlPlane.replicas"))
			b.add(at.Warnf(warning.Undersized, fmt.Sprintf("If the host has room, set {%s} for %s in lab.yaml.", strings.Join(want, ", "), p.key),
				"{%s} is under OKD's %s, so the install may be slow or fail", strings.Join(have, ", "), what))
		}
	}
}
