package report

// Login is one of lab.yaml's users. It has either the password that upikit made, or the file that holds one.
type Login struct {
	Username     string `json:"username"`
	Password     string `json:"password,omitempty"`
	PasswordFile string `json:"passwordFile,omitempty"`
}

// Verification is the result of a `verify` that succeeded.
type Verification struct {
	// URL is the route that answered. It is gone again.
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
