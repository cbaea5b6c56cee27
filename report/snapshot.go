package report

import "time"

// Snapshot is a saved state of a whole cluster, which can be restored.
type Snapshot struct {
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	// StartBy is the last time at which a restored cluster can recover automatically.
	StartBy time.Time `json:"startBy,omitzero"`
	Release string    `json:"release"`
	Nodes   []string  `json:"nodes"`
}
