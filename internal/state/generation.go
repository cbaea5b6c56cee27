package state

import (
	"maps"
	"time"

	"github.com/upikit/upikit/report"
)

// Generation is one install: one set of certificates, and how far it came.
type Generation struct {
	Number int `json:"number"`
	// Rendered is when the certificates' lifetimes began.
	Rendered time.Time `json:"rendered,omitzero"`
	Inputs   Inputs    `json:"inputs,omitzero"`
	// ConfigsFrom is a digest of the manifests, edits included, that the role configs were made from.
	ConfigsFrom string `json:"configsFrom,omitempty"`
	// Version is the release that the nodes run. Older records lack it.
	Version string `json:"version,omitempty"`
	// Below gives, for a disk by its name at layer 0, the frozen volumes beneath the one in use, the nearest first.
	Below map[string][]string `json:"below,omitempty"`
	// Boots has an entry for each node that may have read this generation's configs.
	Boots             map[string]Boot `json:"boots,omitempty"`
	BootstrapComplete time.Time       `json:"bootstrapComplete,omitzero"`
	InstallComplete   time.Time       `json:"installComplete,omitzero"`
	NodesComplete     time.Time       `json:"nodesComplete,omitzero"`
	ConsoleURL        string          `json:"consoleURL,omitempty"`
	Addons            Addons          `json:"addons,omitzero"`
	Cache             ImageCache      `json:"cache,omitzero"`
}

// AnyNodeBooted says whether a node may have booted, after which the configs and the release cannot change.
func (g Generation) AnyNodeBooted() bool { return len(g.Boots) > 0 }

// CertificatesExpired says that the configs can neither be used nor, since a node has read them, be rendered again.
func (g Generation) CertificatesExpired() bool {
	return g.AnyNodeBooted() && time.Since(g.Rendered) > 24*time.Hour
}

// LastBoot is when upikit last started a node of the plan's. Evidence of health must be newer.
func (g Generation) LastBoot(nodes []report.Node) time.Time {
	var last time.Time
	for _, node := range nodes {
		if at := g.Boots[node.Name].At; at.After(last) {
			last = at
		}
	}
	return last
}

// Inputs are digests of what a generation was rendered from.
type Inputs struct {
	// File is the install-config as the user saved it, and Copy as the installer got it.
	File      string `json:"file"`
	Copy      string `json:"copy"`
	Manifests string `json:"manifests"`
	Release   string `json:"release"`
	// Cache says that the image cache was asked for. Copy leaves it out, so that it can be turned off.
	Cache bool `json:"cache,omitempty"`
}

// Boot is written before a node is started.
type Boot struct {
	At time.Time `json:"at"`
	// Confirmed is set once the node has been seen to run from its disk.
	Confirmed bool `json:"confirmed"`
	// Butane is a digest of the Butane files that the node's first boot applied.
	Butane string `json:"butane,omitempty"`
}

// Addons is what the cluster itself cannot say of the work done on it. Copies of a
// record share its maps, so they are only ever replaced whole: see With.
type Addons struct {
	// Directories counts, for each node, the volume directories that have been given out.
	Directories map[string]int `json:"directories,omitempty"`
	// Rollouts has the operators that were given work and not yet seen to settle,
	// each with the time at which it had last begun or ended progressing.
	Rollouts map[string]time.Time `json:"rollouts,omitempty"`
	// Applied is a digest of the objects of lab.yaml's `apply`.
	Applied string `json:"applied,omitempty"`
	// Hooks has a digest of each hook that has succeeded.
	Hooks map[string]string `json:"hooks,omitempty"`
}

// With copies a map, and sets one key in the copy.
func With[V any](old map[string]V, key string, value V) map[string]V {
	next := make(map[string]V, len(old)+1)
	maps.Copy(next, old)
	next[key] = value
	return next
}

// ImageCache is the image cache that a generation's nodes are told of. It is zero if they are told of none.
type ImageCache struct {
	// Dir is the cache directory.
	Dir          string   `json:"dir"`
	Repositories []string `json:"repositories"`
}
