package report

// Bundle is an archive of evidence for a bug report.
type Bundle struct {
	File  string       `json:"file"`
	Items []BundleItem `json:"items"`
}

// BundleItem is one file that a bundle holds, or would have held.
type BundleItem struct {
	Name  string `json:"name"`
	Bytes int    `json:"bytes"`
	// Problem says why the file is missing or incomplete.
	Problem string `json:"problem,omitempty"`
}
