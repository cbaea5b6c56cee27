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

// Snapshot is the record as it was at one point. Its generation's Below names the frozen volumes.
type Snapshot struct {
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	// StartBy is until when the cluster, as it was, can recover its certificates.
	StartBy    time.Time   `json:"startBy,omitzero"`
	Sources    Sources     `json:"sources"`
	Plan       report.Plan `json:"plan"`
	Release    Release     `json:"release"`
	Image      Image       `json:"image,omitzero"`
	Live       Live        `json:"live,omitzero"`
	Generation Generation  `json:"generation"`
}

// Summary is the snapshot as `snapshot list` shows it.
func (s Snapshot) Summary() report.Snapshot {
	summary := report.Snapshot{Name: s.Name, Created: s.Created, StartBy: s.StartBy, Release: cmp.Or(s.Generation.Version, s.Release.Name)}
	for _, node := range s.Plan.Members() {
		summary.Nodes = append(summary.Nodes, node.Name)
	}
	return summary
}

// Snapshot finds one by its name.
func (r Record) Snapshot(name string) (Snapshot, bool) {
	i := slices.IndexFunc(r.Snapshots, func(s Snapshot) bool { return s.Name == name })
	if i < 0 {
		return Snapshot{}, false
	}
	return r.Snapshots[i], true
}

// Top is the volume that a disk, named as at layer 0, is written to now.
func (r Record) Top(disk string) string { return layout.Layer(disk, r.Layer) }

// StartLayer freezes the disks as they are. From now on they are written to a new layer.
func (r *Record) StartLayer(disks []string) {
	below := map[string][]string{}
	for _, disk := range disks {
		below[disk] = r.Generation.Below[disk]
		if r.Made(KindVolume, r.Top(disk)) {
			below[disk] = slices.Concat([]string{r.Top(disk)}, below[disk])
		}
	}
	r.Generation.Below = below
	r.Layer++
}

// AddSnapshot gives a name to the layers that are frozen now.
func (r *Record) AddSnapshot(name string, startBy time.Time) {
	r.Snapshots = append(r.Snapshots, Snapshot{
		Name: name, Created: time.Now().UTC(), StartBy: startBy, Sources: r.Sources, Plan: r.Plan,
		Release: r.Release, Image: r.Image, Live: r.Live, Generation: r.clone().Generation,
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

// InSnapshot says whether any snapshot needs the volume.
func (r Record) InSnapshot(volume string) bool {
	return slices.ContainsFunc(r.Snapshots, func(s Snapshot) bool { return slices.Contains(s.Generation.FrozenLayers(), volume) })
}

// FrozenLayers lists the volumes beneath all of the generation's disks.
func (g Generation) FrozenLayers() []string {
	return slices.Concat(slices.Collect(maps.Values(g.Below))...)
}

// Restored is the record as at a snapshot, on a new layer. The files stay where they are now.
func (r Record) Restored(s Snapshot) Record {
	r.Plan, r.Release, r.Image, r.Live, r.Generation = s.Plan, s.Release, s.Image, s.Live, s.Generation
	r.Sources.Release, r.Sources.Installer = s.Sources.Release, s.Sources.Installer
	r.Layer, r.Leaving, r.Returning = r.Layer+1, nil, nil
	return r.clone()
}

// Renewed is the record before a new install, on a new layer and in a generation that no snapshot has.
func (r Record) Renewed() Record {
	r.Generation = Generation{Number: slices.Max(r.generations()) + 1}
	r.Layer, r.Leaving, r.Returning, r.Stopped, r.StudentServes = r.Layer+1, nil, nil, time.Time{}, false
	return r.clone()
}

func (r Record) generations() []int {
	numbers := []int{r.Generation.Number}
	for _, snapshot := range r.Snapshots {
		numbers = append(numbers, snapshot.Generation.Number)
	}
	return numbers
}

// UnusedGenerations lists the installs that have a directory, and that nothing can return to.
func (c *Cluster) UnusedGenerations() ([]int, error) {
	entries, err := os.ReadDir(c.private())
	used := c.Record().generations()
	var unused []int
	for _, entry := range entries {
		digits, isGeneration := strings.CutPrefix(entry.Name(), generationStem)
		number, parseErr := strconv.Atoi(digits)
		if isGeneration && parseErr == nil && !slices.Contains(used, number) {
			unused = append(unused, number)
		}
	}
	return unused, err
}

// RemoveUnusedGenerations deletes the directories of those installs, and so their credentials.
func (c *Cluster) RemoveUnusedGenerations() error {
	unused, err := c.UnusedGenerations()
	for _, number := range unused {
		if err := os.RemoveAll(string(c.Generation(number))); err != nil {
			return err
		}
	}
	return err
}
