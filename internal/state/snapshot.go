package state

import (
	"os"
	"path/filepath"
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
	summary := report.Snapshot{Name: s.Name, Created: s.Created, StartBy: s.StartBy, Release: s.Release.Name}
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

// Freeze makes a snapshot of the disks as they are. From now on they are written to a new layer.
func (r *Record) Freeze(name string, startBy time.Time, disks []string) {
	below := map[string][]string{}
	for _, disk := range disks {
		if below[disk] = r.Generation.Below[disk]; r.Made(KindVolume, r.Top(disk)) {
			below[disk] = slices.Concat([]string{r.Top(disk)}, below[disk])
		}
	}
	r.Generation.Below = below
	r.Layer++
	r.Snapshots = append(r.Snapshots, Snapshot{
		Name: name, Created: time.Now().UTC(), StartBy: startBy, Sources: r.Sources, Plan: r.Plan,
		Release: r.Release, Image: r.Image, Live: r.Live, Generation: r.clone().Generation,
	})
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

// RemoveUnusedGenerations deletes the directories, and so the credentials, of installs that nothing can return to.
func (c *Cluster) RemoveUnusedGenerations() error {
	entries, err := os.ReadDir(c.private())
	used := c.Record().generations()
	for _, entry := range entries {
		digits, isGeneration := strings.CutPrefix(entry.Name(), generationStem)
		if number, err := strconv.Atoi(digits); !isGeneration || err != nil || slices.Contains(used, number) {
			continue
		}
		if err := os.RemoveAll(filepath.Join(c.private(), entry.Name())); err != nil {
			return err
		}
	}
	return err
}
