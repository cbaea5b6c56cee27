package report

import "time"

// Snapshot is a saved state of a whole cluster, which can be restored.
type Snapshot struct {
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	// StartBy is the last time at which a restored cluster can recover automatically.
	StartBy time.Time    `json:"startBy,omitzero"`
	Release string       `json:"release"`
	Nodes   []string     `json:"nodes"`
	Kind    SnapshotKind `json:"kind"`
	// Bytes is the disk space that the snapshot adds to that of the older ones. It is 0 if it is not known. MemoryBytes is
	// the part of it that contains saved memory.
	Bytes       int64 `json:"bytes,omitempty"`
	MemoryBytes int64 `json:"memoryBytes,omitempty"`
}

// SnapshotKind says what a snapshot contains.
type SnapshotKind string

// A snapshot always contains the disks, and may also contain the nodes' memory.
const (
	SnapshotDisks  SnapshotKind = "disks"
	SnapshotMemory SnapshotKind = "memory"
)
