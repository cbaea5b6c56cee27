package state

import (
	"maps"
	"time"

	"github.com/upikit/upikit/report"
)

// Generation is one installation of a cluster. It has its own certificates, and records how far the installation got.
type Generation struct {
	Number int `json:"number"`
	// Rendered is when the certificates' lifetimes began.
	Rendered time.Time `json:"rendered,omitzero"`
	Inputs   Inputs    `json:"inputs,omitzero"`
	// ConfigsFrom is a digest of the manifests that the role configs were generated from, including any edits.
	ConfigsFrom string `json:"configsFrom,omitempty"`
	// Version is the release that the nodes run. It is empty in older records.
	Version string `json:"version,omitempty"`
	// Upgraded describes that release if the cluster was upgraded to it. Asked is what the files and flags asked for at
	// that time, and Client is empty until oc has been downloaded.
	Upgraded Release `json:"upgraded,omitzero"`
	// Upgrade is zero unless an upgrade has not finished.
	Upgrade Upgrade `json:"upgrade,omitzero"`
	// Below lists each disk's read-only backing volumes, starting with the one directly under the active volume. The
	// key is the disk's name at layer 0.
	Below map[string][]string `json:"below,omitempty"`
	// FirmwareCopies maps the name of each NVRAM and TPM state to the volume with a snapshot's copy of it. In the current
	// generation, it lists the copies that a restore has yet to put in place.
	FirmwareCopies map[string]string `json:"firmwareCopies,omitempty"`
	// Boots has an entry for each node that may have read this generation's configs.
	Boots             map[string]Boot `json:"boots,omitempty"`
	BootstrapComplete time.Time       `json:"bootstrapComplete,omitzero"`
	InstallComplete   time.Time       `json:"installComplete,omitzero"`
	NodesComplete     time.Time       `json:"nodesComplete,omitzero"`
	ConsoleURL        string          `json:"consoleURL,omitempty"`
	Addons            Addons          `json:"addons,omitzero"`
	Cache             ImageCache      `json:"cache,omitzero"`
	// RoutesCA contains the CA certificates of the routes as last seen, in PEM format. It is empty in older records.
	RoutesCA string `json:"routesCA,omitempty"`
	// Paused is when the nodes were last paused to save their memory. They wake up with their clocks at that time.
	Paused time.Time `json:"paused,omitzero"`
	// Labeled is true while a Node may have labels or taints that upikit set.
	Labeled bool `json:"labeled,omitempty"`
}

// AnyNodeBooted reports whether a node may have booted. After that, the configs and the release cannot change.
func (g Generation) AnyNodeBooted() bool { return len(g.Boots) > 0 }

// CertificatesExpired reports whether the configs are too old to use, and cannot be rendered again because a node has
// already read them.
func (g Generation) CertificatesExpired() bool {
	return g.AnyNodeBooted() && time.Since(g.Rendered) > 24*time.Hour
}

// LastBoot returns the last time that upikit started any of the nodes. Only health data that is newer than this is
// valid.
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
	// File is for the install-config as the user saved it, and Copy is for the version that the installer received.
	File      string `json:"file"`
	Copy      string `json:"copy"`
	Manifests string `json:"manifests"`
	Release   string `json:"release"`
	// Cache is true if the image cache was enabled. Copy does not include this setting, so that it can be disabled
	// later.
	Cache bool `json:"cache,omitempty"`
	// TLS is a digest of `tls` in lab.yaml, if it is set. Copy does not include its CA, so that the setting can change
	// later.
	TLS string `json:"tls,omitempty"`
}

// Boot records the start of a node. It is saved before the node is started.
type Boot struct {
	At time.Time `json:"at"`
	// Confirmed is set after the node has been seen running from its disk.
	Confirmed bool `json:"confirmed"`
	// Butane is a digest of the Butane files that the node's first boot applied.
	Butane string `json:"butane,omitempty"`
	// NVRAM and TPM are set after the node has run with that hardware, which then contains data.
	NVRAM bool `json:"nvram,omitempty"`
	TPM   bool `json:"tpm,omitempty"`
	// ConsoleOffset is the length of the serial log when the node's memory was resumed, and 0 after a boot.
	ConsoleOffset int64 `json:"consoleOffset,omitempty"`
}

// Addons records the add-on work that cannot be read back from the cluster. Copies of a record share these maps, so
// never modify them in place: replace them by using With.
type Addons struct {
	// Directories is the number of volume directories that have been allocated on each node.
	Directories map[string]int `json:"directories,omitempty"`
	// Rollouts contains the operators that were reconfigured and have not been seen stable yet. The value is the time
	// when the operator last started or stopped progressing.
	Rollouts map[string]time.Time `json:"rollouts,omitempty"`
	// Early contains the add-ons that were changed during the install, until the addons step has confirmed or reported them.
	Early map[string]EarlyAddon `json:"early,omitempty"`
	// Operators has the package names that were last listed under `operators` in lab.yaml.
	Operators []string `json:"operators,omitempty"`
	// OperatorWarnings has the warnings about `operators` that were reported and still apply.
	OperatorWarnings []string `json:"operatorWarnings,omitempty"`
	// Applied is a digest of the objects listed under `apply` in lab.yaml.
	Applied string `json:"applied,omitempty"`
	// Certificate is zero unless upikit has begun to install a certificate for the routes.
	Certificate Certificate `json:"certificate,omitzero"`
	// Hooks has a digest of each hook that has succeeded.
	Hooks map[string]string `json:"hooks,omitempty"`
}

// EarlyAddon is what became of an add-on that was changed during the install.
type EarlyAddon struct {
	// TakenBack is set before the first change is taken back.
	TakenBack bool `json:"takenBack,omitempty"`
	// Fault says how the add-on kept its operator from becoming available. It is empty if a change was only rejected.
	Fault string `json:"fault,omitempty"`
}

// With copies a map, and sets one key in the copy.
func With[V any](old map[string]V, key string, value V) map[string]V {
	next := make(map[string]V, len(old)+1)
	maps.Copy(next, old)
	next[key] = value
	return next
}

// ImageCache is the image cache that a generation's nodes are configured to use. It is zero if they use none.
type ImageCache struct {
	// Dir is the cache directory.
	Dir          string   `json:"dir"`
	Repositories []string `json:"repositories"`
}
