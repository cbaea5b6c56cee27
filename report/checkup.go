package report

// CheckStatus is the result of one host check.
type CheckStatus string

// The outcomes of a check.
const (
	CheckOK CheckStatus = "ok"
	// CheckWarning means that an install may fail. CheckError means that it will fail.
	CheckWarning CheckStatus = "warning"
	CheckError   CheckStatus = "error"
	// CheckSkipped means that the user skipped the check, or that it does not apply.
	CheckSkipped CheckStatus = "skipped"
	// CheckUnknown means that the check could not be run.
	CheckUnknown CheckStatus = "unknown"
)

// Check is the outcome of one check of the host.
type Check struct {
	Name   string      `json:"name"`
	Status CheckStatus `json:"status"`
	// Summary describes what the check found, or why it did not run.
	Summary string `json:"summary"`
	// Finding is set for a warning or an error. Its ID is the check's name.
	Finding *Finding `json:"finding,omitempty"`
}

// Checkup is the result of checking the host against a plan.
type Checkup struct {
	Cluster string `json:"cluster"`
	// DefaultPlan is true if there were no input files, so the checks used the default cluster.
	DefaultPlan bool `json:"defaultPlan,omitempty"`
	// Distribution is the Linux family that the remedies are written for: debian, fedora, arch, suse or generic.
	Distribution string  `json:"distribution"`
	Checks       []Check `json:"checks"`
}

// Findings lists the warnings and errors, in the order of the checks.
func (c Checkup) Findings() []Finding {
	var findings []Finding
	for _, check := range c.Checks {
		if check.Finding != nil {
			findings = append(findings, *check.Finding)
		}
	}
	return findings
}
