package report

// Export is a folder with a script that installs the cluster without upikit.
type Export struct {
	// Files lists every path that was written.
	Files []string `json:"files"`
	// Secrets lists the files that are known to hold a secret.
	Secrets []SecretFile `json:"secrets"`
	// Unchecked lists the files that come from the user's own, and hold any secret that the user put there.
	Unchecked []string `json:"unchecked,omitempty"`
}

// SecretFile is a file that holds a secret.
type SecretFile struct {
	File string `json:"file"`
	// Holds says what kind of secret it is.
	Holds string `json:"holds"`
}
