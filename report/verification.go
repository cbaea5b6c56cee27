package report

// Verification is the result of a `verify` that succeeded.
type Verification struct {
	// URL is the test app's route, which responded and has since been deleted.
	URL     string  `json:"url"`
	Parts   []Part  `json:"parts"`
	Seconds float64 `json:"seconds"`
}

// Part is one stage of a Verification: prepare, build, deploy, route or clean-up.
type Part struct {
	Name string `json:"name"`
	// Skipped says why the cluster cannot do this part.
	Skipped string  `json:"skipped,omitempty"`
	Seconds float64 `json:"seconds"`
}
