package report

// Release is a release that can be installed.
type Release struct {
	// Name is the value for --release.
	Name string `json:"name"`
	// Version is the minor version, such as 4.21.
	Version string `json:"version"`
	// Preview is true for a release that is not stable.
	Preview bool `json:"preview"`
	// KnownBad is true for a release with a serious defect, which Defect describes.
	KnownBad bool   `json:"knownBad"`
	Defect   string `json:"defect,omitempty"`
	// Cached is true if the release's installer has been downloaded.
	Cached bool `json:"cached"`
}
