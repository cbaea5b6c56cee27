package report

// Upgrade is the result of an upgrade, or what a dry run found. Release is the release that the cluster runs now.
type Upgrade struct {
	Summary
	// From is the release that the cluster ran before the first hop, and To is the last release of the path.
	From string `json:"from"`
	To   string `json:"to"`
	// Path is empty if the cluster already runs To.
	Path   []Hop `json:"path"`
	DryRun bool  `json:"dryRun,omitempty"`
	// Blockers and Gates are set by a dry run. They apply to the first hop, because only that one can be checked.
	Blockers []Finding `json:"blockers,omitempty"`
	Gates    []Gate    `json:"gates,omitempty"`
}

// Hop is one upgrade in a path.
type Hop struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Image is the release image of To, by digest. It is empty for a hop that was started with oc.
	Image string `json:"image,omitempty"`
	// Snapshot is the snapshot that undoes the hop, if there is one.
	Snapshot string `json:"snapshot,omitempty"`
	// Unverified says why the cluster cannot verify the release. It is empty if the cluster can.
	Unverified string `json:"unverified,omitempty"`
	// Begun is true if the cluster was already asked for this hop when the command began.
	Begun bool `json:"begun,omitempty"`
}

// Gate is a notice that an administrator must acknowledge before the cluster accepts an upgrade.
type Gate struct {
	Name string `json:"name"`
	Text string `json:"text"`
}
