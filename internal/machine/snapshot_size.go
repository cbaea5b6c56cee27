package machine

import (
	"slices"

	"github.com/upikit/upikit/internal/state"
)

// measureSnapshots records the size of each snapshot's disks and firmware copies. A layer that several snapshots need
// counts for the oldest of them.
func (p pool) measureSnapshots(r *state.Record) {
	var counted []string
	for i, snapshot := range r.Snapshots {
		volumes := snapshot.Generation.FrozenLayers()
		for _, volume := range snapshot.Generation.FirmwareCopies {
			volumes = append(volumes, volume)
		}
		r.Snapshots[i].DiskBytes = 0
		for _, volume := range volumes {
			if !slices.Contains(counted, volume) {
				r.Snapshots[i].DiskBytes += p.byName[volume].Bytes
				counted = append(counted, volume)
			}
		}
	}
}
