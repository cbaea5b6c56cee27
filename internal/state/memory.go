package state

import "time"

// SavedMemory maps the name of each node to its saved memory. Copies of a record share the map and its values, so never
// modify them in place: replace them by using With.
type SavedMemory map[string]NodeMemory

// NodeMemory is the saved memory of one node, and what must be the same when it is loaded. It is recorded before the
// node is paused.
type NodeMemory struct {
	Volume string `json:"volume"`
	// File is zero until the save is known to have finished.
	File FileStamp `json:"file,omitzero"`
	// UUID is that of the domain. libvirt loads memory only into the domain that it came from.
	UUID string `json:"uuid"`
	CPU  string `json:"cpu"`
	QEMU string `json:"qemu"`
	// Disks is the number of disks that the node had.
	Disks int `json:"disks"`
	// Layers has a stamp for each layer of those disks. A layer has none while it is being merged.
	Layers map[string]FileStamp `json:"layers,omitempty"`
	// Outdated is set if a layer was found to have changed just before a merge, which replaces its stamp.
	Outdated bool `json:"outdated,omitempty"`
}

// FileStamp changes whenever a file is written to.
type FileStamp struct {
	Bytes    int64     `json:"bytes"`
	Modified time.Time `json:"modified"`
}

// Equal reports whether both stamps are of the same version of a file.
func (s FileStamp) Equal(other FileStamp) bool {
	return s.Bytes == other.Bytes && s.Modified.Equal(other.Modified)
}

// Saved reports whether the save is known to have finished.
func (m NodeMemory) Saved() bool { return m.File.Bytes > 0 }

// Bytes returns the size of all files.
func (m SavedMemory) Bytes() int64 {
	var bytes int64
	for _, node := range m {
		bytes += node.File.Bytes
	}
	return bytes
}

// Suspended reports whether the nodes have saved memory that the next start tries to resume.
func (r Record) Suspended() bool { return len(r.Memory) > 0 }

// MemoryVolumes lists the volumes with saved memory that the next start or a snapshot needs.
func (r Record) MemoryVolumes() []string {
	all := []SavedMemory{r.Memory}
	for _, snapshot := range r.Snapshots {
		all = append(all, snapshot.Memory)
	}
	var volumes []string
	for _, memory := range all {
		for _, node := range memory {
			volumes = append(volumes, node.Volume)
		}
	}
	return volumes
}

// ChangeMemory applies change to each saved memory of a node: that for the next start, and those of the snapshots.
func (r *Record) ChangeMemory(node string, change func(NodeMemory) NodeMemory) {
	all := []*SavedMemory{&r.Memory}
	for i := range r.Snapshots {
		all = append(all, &r.Snapshots[i].Memory)
	}
	for _, memory := range all {
		if old, found := (*memory)[node]; found {
			*memory = With(*memory, node, change(old))
		}
	}
}
