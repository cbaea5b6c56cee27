package state

import (
	"cmp"
	"slices"
	"time"
)

// Upgrade is an upgrade to one release that has not finished. It is saved before the first change, with everything that
// the user confirmed, so that an interrupted command can continue without asking again.
type Upgrade struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Image string `json:"image"`
	// Goal is the last release of the path. It is empty if upikit did not start the upgrade.
	Goal string `json:"goal,omitempty"`
	// Snapshot is the name of the snapshot to take before the request. It is empty if the user wanted none.
	Snapshot string `json:"snapshot,omitempty"`
	// Memory is true if that snapshot includes the nodes' memory.
	Memory bool `json:"memory,omitempty"`
	// Force is true if the user agreed to skip the cluster's check of the signature.
	Force bool `json:"force,omitempty"`
	// Gates lists the admin gates that the user agreed to acknowledge.
	Gates []string `json:"gates,omitempty"`
	// Requested is set before the cluster is asked to upgrade, or when upikit first sees an upgrade that it did not start.
	Requested time.Time `json:"requested,omitzero"`
}

// Begun reports whether the cluster may have received the request.
func (u Upgrade) Begun() bool { return !u.Requested.IsZero() }

// forSnapshot returns the generation without an upgrade that has not begun, so that a restore does not bring it back.
func (g Generation) forSnapshot() Generation {
	if !g.Upgrade.Begun() {
		g.Upgrade = Upgrade{}
	}
	return g
}

// Running returns the release that the nodes run. After an upgrade, the result has no installer, and its oc is that of
// the install until the new one has been downloaded.
func (r Record) Running() Release {
	running := r.Generation.Upgraded
	if running.Name == "" {
		return r.Release
	}
	running.Client = cmp.Or(running.Client, r.Release.Client)
	return running
}

// FinishUpgrade records that the nodes run another release.
func (r *Record) FinishUpgrade(release Release) {
	r.Generation.Version = release.Name
	r.Generation.Upgraded = release
}

// upgradingTo returns the release to which the cluster is being upgraded, or "".
func (r Record) upgradingTo() string {
	if !r.Generation.Upgrade.Begun() {
		return ""
	}
	return r.Generation.Upgrade.To
}

// WayBack returns the name of the snapshot that undoes the unfinished upgrade. If the upgrade has no snapshot of its own,
// that is the newest one of this install that has the previous release.
func (r Record) WayBack() (name string, ok bool) {
	upgrade := r.Generation.Upgrade
	if _, taken := r.Snapshot(upgrade.Snapshot); taken {
		return upgrade.Snapshot, true
	}
	for _, snapshot := range slices.Backward(r.Snapshots) {
		sameInstall := snapshot.Generation.Number == r.Generation.Number
		if sameInstall && snapshot.Summary().Release == r.RunningVersion() && !snapshot.Generation.Upgrade.Begun() {
			return snapshot.Name, true
		}
	}
	return "", false
}

// releaseToReinstall returns the release that a new install pins. An upgrade stays in effect, unless the user's own
// installer decides the release, or the cluster runs a build that is not a release.
func (r Record) releaseToReinstall() Release {
	upgraded := r.Generation.Upgraded
	if upgraded.Major == 0 || r.Release.OwnInstaller {
		return r.Release
	}
	return upgraded
}
