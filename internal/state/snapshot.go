package state

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/report"
)

// Snapshot is a copy of the record at one point in time. Generation.Below lists its read-only volumes.
type Snapshot struct {
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	// StartBy is the latest time at which the restored cluster can still recover its certificates.
	StartBy    time.Time   `json:"startBy,omitzero"`
	Sources    Sources     `json:"sources"`
	Plan       report.Plan `json:"plan"`
	Release    Release     `json:"release"`
	Image      Image       `json:"image,omitzero"`
	Live       Live        `json:"live,omitzero"`
	Generation Generation  `json:"generation"`
	// Memory is empty for a snapshot of only the disks.
	Memory SavedMemory `json:"memory,omitempty"`
	// DiskBytes is the space used by the layers and firmware copies that no older snapshot needs. It is 0 in older records.
	DiskBytes int64 `json:"diskBytes,omitempty"`
}

// Summary returns the snapshot as `snapshot list` shows it.
func (s Snapshot) Summary() report.Snapshot {
	summary := report.Snapshot{Name: s.Name, Created: s.Created, StartBy: s.StartBy, Release: cmp.Or(s.Generation.Version, s.Release.Name)}
	summary.Kind = report.SnapshotDisks
	if len(s.Memory) > 0 {
		summary.Kind = report.SnapshotMemory
	}
	summary.MemoryBytes = s.Memory.Bytes()
	summary.Bytes = s.DiskBytes + summary.MemoryBytes
	for _, node := range s.Plan.Members() {
		summary.Nodes = append(summary.Nodes, node.Name)
	}
	return summary
}

// Snapshot finds a snapshot by name.
func (r Record) Snapshot(name string) (Snapshot, bool) {
	i := slices.IndexFunc(r.Snapshots, func(s Snapshot) bool { return s.Name == name })
	if i < 0 {
		return Snapshot{}, false
	}
	return r.Snapshots[i], true
}

// ActiveVolume returns the volume that receives a disk's writes now. disk is the disk's name at layer 0.
func (r Record) ActiveVolume(disk string) string { return layout.Layer(disk, r.Layer) }

// StartLayer makes the current volumes of the disks read-only backing volumes. Later writes go to a new layer.
func (r *Record) StartLayer(disks []string) {
	below := map[string][]string{}
	for _, disk := range disks {
		below[disk] = r.Generation.Below[disk]
		if r.WasCreated(KindVolume, r.ActiveVolume(disk)) {
			below[disk] = slices.Concat([]string{r.ActiveVolume(disk)}, below[disk])
		}
	}
	r.Generation.Below = below
	r.Layer++
}

// AddSnapshot records the current read-only layers, and any saved memory, as a named snapshot.
func (r *Record) AddSnapshot(name string, startBy time.Time) {
	r.Snapshots = append(r.Snapshots, Snapshot{
		Name: name, Created: time.Now().UTC(), StartBy: startBy, Sources: r.Sources, Plan: r.Plan,
		Release: r.Release, Image: r.Image, Live: r.Live, Memory: r.Memory, Generation: r.clone().Generation.forSnapshot(),
	})
}

// SnapshotNames lists the snapshots, the oldest first.
func (r Record) SnapshotNames() []string {
	var names []string
	for _, snapshot := range r.Snapshots {
		names = append(names, snapshot.Name)
	}
	return names
}

// InSnapshot reports whether any snapshot needs the volume.
func (r Record) InSnapshot(volume string) bool {
	return slices.ContainsFunc(r.Snapshots, func(s Snapshot) bool { return slices.Contains(s.Generation.FrozenLayers(), volume) })
}

// FrozenLayers lists the read-only backing volumes of all the generation's disks.
func (g Generation) FrozenLayers() []string {
	return slices.Concat(slices.Collect(maps.Values(g.Below))...)
}

// Restored returns the record as it was at a snapshot, on a new layer. It keeps the current paths of the input files.
func (r Record) Restored(s Snapshot) Record {
	r.Plan = s.Plan
	r.Release = s.Release
	r.Image = s.Image
	r.Live = s.Live
	r.Generation = s.Generation
	r.Memory = s.Memory
	r.ClocksBehind = false
	r.Sources.Release = s.Sources.Release
	r.Sources.Installer = s.Sources.Installer
	r.Layer++
	r.Leaving = nil
	r.Returning = nil
	return r.clone()
}

// ForReinstall returns the record for a new installation. It has a new layer, and a generation number that no snapshot uses.
func (r Record) ForReinstall() Record {
	r.Release = r.releaseToReinstall()
	r.Generation = Generation{Number: slices.Max(r.generations()) + 1}
	r.Layer++
	r.Leaving = nil
	r.Returning = nil
	r.Stopped = time.Time{}
	r.Memory = nil
	r.ClocksBehind = false
	r.StudentServes = false
	return r.clone()
}

func (r Record) generations() []int {
	numbers := []int{r.Generation.Number}
	for _, snapshot := range r.Snapshots {
		numbers = append(numbers, snapshot.Generation.Number)
	}
	return numbers
}

// UnusedGenerations lists the generations that still have a directory, but are not current and not used by any
// snapshot.
func (c *Cluster) UnusedGenerations() ([]int, error) {
	entries, err := os.ReadDir(c.private())
	used := c.Record().generations()
	var unused []int
	for _, entry := range entries {
		digits, isGeneration := strings.CutPrefix(entry.Name(), generationPrefix)
		number, parseErr := strconv.Atoi(digits)
		if isGeneration && parseErr == nil && !slices.Contains(used, number) {
			unused = append(unused, number)
		}
	}
	return unused, err
}

// RemoveUnusedGenerations deletes the directories of the unused generations, including their credentials.
func (c *Cluster) RemoveUnusedGenerations() error {
	unused, err := c.UnusedGenerations()
	for _, number := range unused {
		if err := os.RemoveAll(string(c.Generation(number))); err != nil {
			return err
		}
	}
	return err
}
