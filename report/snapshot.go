package report

import "time"

// Snapshot is a point to which a whole cluster can be taken back.
type Snapshot struct {
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	Release string    `json:"release"`
	Nodes   []string  `json:"nodes"`
}
