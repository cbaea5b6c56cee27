package report

// Bundle is an archive of logs and state for a bug report.
type Bundle struct {
	File  string       `json:"file"`
	Items []BundleItem `json:"items"`
}

// BundleItem is one file in a bundle, or a file that could not be collected.
type BundleItem struct {
	Name  string `json:"name"`
	Bytes int    `json:"bytes"`
	// Problem says why the file is missing or incomplete.
	Problem string `json:"problem,omitempty"`
}
