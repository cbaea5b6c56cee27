package report

// CheckStatus is how one check of the host came out.
type CheckStatus string

// The outcomes of a check.
const (
	CheckOK CheckStatus = "ok"
	// CheckWarning is a risk, and CheckError a certain failure.
	CheckWarning CheckStatus = "warning"
	CheckError   CheckStatus = "error"
	// CheckSkipped was left out on request, or does not apply.
	CheckSkipped CheckStatus = "skipped"
	// CheckUnknown could not look.
	CheckUnknown CheckStatus = "unknown"
)

// Check is the outcome of one check of the host.
type Check struct {
	Name   string      `json:"name"`
	Status CheckStatus `json:"status"`
	// Summary says what was seen, or why nothing was.
	Summary string `json:"summary"`
	// Finding is set for a warning or an error. Its ID is the check's name.
	Finding *Finding `json:"finding,omitempty"`
}

// Checkup is the result of checking the host against a plan.
type Checkup struct {
	Cluster string `json:"cluster"`
	// DefaultPlan says that there were no files, so the host was held against the default cluster.
	DefaultPlan bool `json:"defaultPlan,omitempty"`
	// Distribution is the family that the cures are written for: debian, fedora, arch, suse or generic.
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
