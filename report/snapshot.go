package report

import "time"

// Snapshot is a point to which a whole cluster can be taken back.
type Snapshot struct {
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	// StartBy is until when a restore gives a cluster that recovers by itself.
	StartBy time.Time `json:"startBy,omitzero"`
	Release string    `json:"release"`
	Nodes   []string  `json:"nodes"`
}
