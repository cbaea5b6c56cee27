package report

// CacheKind is a sort of thing that upikit keeps between installs.
type CacheKind string

// The kinds of item in the cache.
const (
	CachePrograms   CacheKind = "programs"
	CacheBootImage  CacheKind = "boot-image"
	CacheLiveSystem CacheKind = "live-system"
	CacheUnfinished CacheKind = "unfinished"
	CacheBaseVolume CacheKind = "base-volume"
	CacheImages     CacheKind = "images"
)

// CacheItem is a download, a base volume, or the container images of a release.
type CacheItem struct {
	Kind CacheKind `json:"kind"`
	Name string    `json:"name"`
	// Path is a file or a directory. For images it is the release image, or "" for those of no known release.
	Path  string `json:"path,omitempty"`
	Bytes int64  `json:"bytes"`
	// Partial marks a release of which only some images are kept.
	Partial bool `json:"partial,omitempty"`
	// UsedBy is empty for an item that `cache prune` removes.
	UsedBy []string `json:"usedBy"`
}

// Cache is what is kept or, after a prune, what was removed.
type Cache struct {
	Items []CacheItem `json:"items"`
	// Unobserved says what could not be looked at, and why.
	Unobserved []string `json:"unobserved,omitempty"`
}
