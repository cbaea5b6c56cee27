package report

// Diagnosis explains why an install is stuck.
type Diagnosis struct {
	// Known is true if a likely cause was found, that is, a finding more severe than SeverityInfo.
	Known   bool   `json:"known"`
	Summary string `json:"summary"`
	// Findings is sorted by severity, the most severe first.
	Findings []Finding `json:"findings"`
	// Status has the stage of each node. It is nil in the diagnosis of a log file.
	Status *Status `json:"status,omitempty"`
	// Next suggests what to check when no cause is known.
	Next []string `json:"next,omitempty"`
}
