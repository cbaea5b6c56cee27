package report

// Export is a directory with a script that installs the cluster without upikit.
type Export struct {
	// Files lists every path that was written.
	Files []string `json:"files"`
	// Secrets lists the files that are known to contain a secret.
	Secrets []SecretFile `json:"secrets"`
	// Unchecked lists the files that come from the user's own files. They contain any secrets that the user put in them.
	Unchecked []string `json:"unchecked,omitempty"`
}

// SecretFile is a file that contains a secret.
type SecretFile struct {
	File string `json:"file"`
	// Holds says what kind of secret it is.
	Holds string `json:"holds"`
}
