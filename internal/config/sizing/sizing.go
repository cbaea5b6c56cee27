// Package sizing chooses a cluster that fits in a host's memory. It uses only node sizes that other tools install OKD
// with. It does no I/O.
package sizing

import (
	"fmt"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/text/plural"
)

const gib = 1 << 10

// HostReserveMiB is the memory that is left for the host itself.
const HostReserveMiB = 4 * gib

// OKD's documented minimum memory for each kind of node, in GiB.
const (
	controlPlaneMinimum = 16
	bootstrapMinimum    = 16
	workerMinimum       = 8
)

// Size is the number of nodes in a cluster, and their memory.
type Size struct {
	ControlPlane, Workers int
	ControlPlaneGiB       int
	// BootstrapGiB is 0 for a cluster that is installed in place.
	BootstrapGiB int
	Lean         bool
}

// Standard returns a cluster in which every node has OKD's documented minimum.
func Standard(controlPlane, workers int) Size {
	return Size{ControlPlane: controlPlane, Workers: workers, ControlPlaneGiB: controlPlaneMinimum, BootstrapGiB: bootstrapMinimum}
}

// Sizes is a list of sizes to choose from, largest first.
type Sizes []Size

// Choices returns every size that upikit suggests.
func Choices() Sizes {
	return Sizes{
		Standard(3, 2),
		// crc's image is installed with 14 GiB and these capabilities.
		{ControlPlane: 3, Workers: 2, ControlPlaneGiB: 14, BootstrapGiB: bootstrapMinimum, Lean: true},
		Standard(1, 2),
		// This is kcli's size for the bootstrap node.
		{ControlPlane: 1, ControlPlaneGiB: controlPlaneMinimum, BootstrapGiB: 8},
		// The live system keeps its files in memory, so it gets all that the host can spare. On a host with 24 GiB, that
		// depends on how much the firmware, the graphics and the kernel reserve.
		{ControlPlane: 1, ControlPlaneGiB: 19},
		{ControlPlane: 1, ControlPlaneGiB: 18},
		{ControlPlane: 1, ControlPlaneGiB: 17},
		{ControlPlane: 1, ControlPlaneGiB: controlPlaneMinimum},
	}
}

// WithWorkers returns the sizes with that number of workers. If there are any, it leaves out the installs in place,
// because a bootstrap node can use the memory of a worker that has not started yet.
func (sizes Sizes) WithWorkers(workers int) Sizes {
	var changed Sizes
	for _, size := range sizes {
		size.Workers = workers
		if workers == 0 || !size.InPlace() {
			changed = append(changed, size)
		}
	}
	return changed
}

// Smallest returns the cluster that needs the least memory.
func (sizes Sizes) Smallest() Size { return sizes[len(sizes)-1] }

// Fit returns the largest cluster whose nodes need at most that much memory. It reports false if there is none.
func (sizes Sizes) Fit(availableMiB int) (Size, bool) {
	i := slices.IndexFunc(sizes, func(s Size) bool { return s.PeakMiB() <= availableMiB })
	if i < 0 {
		return Size{}, false
	}
	return sizes[i], true
}

// NextLarger returns the smallest size that needs more memory than s. It reports false if there is none.
func (sizes Sizes) NextLarger(s Size) (Size, bool) {
	for _, size := range slices.Backward(sizes) {
		if size.PeakMiB() > s.PeakMiB() {
			return size, true
		}
	}
	return Size{}, false
}

// InPlace reports whether the cluster is installed without a bootstrap node.
func (s Size) InPlace() bool { return s.BootstrapGiB == 0 }

// PeakMiB returns the most memory that the nodes use at one time. The workers start after the bootstrap node is removed.
func (s Size) PeakMiB() int {
	return (s.ControlPlane*s.ControlPlaneGiB + max(s.BootstrapGiB, s.Workers*workerMinimum)) * gib
}

// BelowMinimum reports whether a node has less memory than OKD's documentation asks for.
func (s Size) BelowMinimum() bool {
	smallBootstrap := !s.InPlace() && s.BootstrapGiB < bootstrapMinimum
	return smallBootstrap || s.ControlPlaneGiB < controlPlaneMinimum
}

// String describes the cluster, as in "3 control plane nodes and 2 workers".
func (s Size) String() string {
	text := plural.Count(s.ControlPlane, "control plane node") + " and " + plural.Count(s.Workers, "worker")
	if s.ControlPlane+s.Workers == 1 {
		text = "a single node"
	}
	switch {
	case s.InPlace():
		return fmt.Sprintf("%s of %d GiB, installed in place", text, s.ControlPlaneGiB)
	case s.Lean:
		return fmt.Sprintf("%s, with the lean profile and %d GiB for each control plane node", text, s.ControlPlaneGiB)
	case s.BootstrapGiB < bootstrapMinimum:
		return fmt.Sprintf("%s, with a bootstrap node of %d GiB", text, s.BootstrapGiB)
	}
	return text
}

// Settings returns the lines of lab.yaml for this size. The number of control plane nodes is in install-config.yaml.
func (s Size) Settings() []string {
	var lines []string
	if s.Lean {
		lines = append(lines, "profile: lean")
	}
	if s.InPlace() {
		lines = append(lines, "boot: in-place")
	} else {
		lines = append(lines, fmt.Sprintf("bootstrap: {cpus: 4, memory: %dGi, disk: 120Gi}", s.BootstrapGiB))
	}
	cpus := 4
	if s.ControlPlane+s.Workers == 1 {
		cpus = 8
	}
	return append(lines,
		fmt.Sprintf("controlPlane: {cpus: %d, memory: %dGi, disk: 120Gi}", cpus, s.ControlPlaneGiB),
		fmt.Sprintf("workers: {count: %d, cpus: 2, memory: %dGi, disk: 120Gi}", s.Workers, workerMinimum))
}

// GiB formats a size in MiB for a message, as in "23.5 GiB".
func GiB(mib int) string {
	return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(mib)/gib), ".0") + " GiB"
}
