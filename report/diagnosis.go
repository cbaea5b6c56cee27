package report

// Diagnosis is the answer to why an install is stuck.
type Diagnosis struct {
	// Known says that a likely cause was found: a finding graver than SeverityInfo.
	Known   bool   `json:"known"`
	Summary string `json:"summary"`
	// Findings has the gravest first.
	Findings []Finding `json:"findings"`
	// Status says where each node is. It is nil for a log.
	Status *Status `json:"status,omitempty"`
	// Next says where to look when no cause is known.
	Next []string `json:"next,omitempty"`
}
