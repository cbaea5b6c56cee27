package state

import (
	"cmp"
	"slices"
	"time"
)

// Upgrade is an upgrade that has not finished. It is saved before the first change, with everything that the user
// confirmed, so that an interrupted command can continue without asking again.
type Upgrade struct {
	// From, To and Image describe the current hop. Between two hops, only From is set.
	From  string `json:"from"`
	To    string `json:"to,omitempty"`
	Image string `json:"image,omitempty"`
	// Goal is the last release of the path. It is empty if `upgrade` has neither started nor followed this upgrade.
	Goal string `json:"goal,omitempty"`
	// Snapshot is the name of the snapshot to take before the request. It is empty if the user wanted none.
	Snapshot string `json:"snapshot,omitempty"`
	// NoSnapshot is true if the user confirmed the whole path without snapshots.
	NoSnapshot bool `json:"noSnapshot,omitempty"`
	// Unverified lists the release images for which the user agreed to skip the cluster's check of the signature.
	Unverified []string `json:"unverified,omitempty"`
	// Gates lists the admin gates that the user agreed to acknowledge.
	Gates []string `json:"gates,omitempty"`
	// Requested is set before the cluster is asked to upgrade, or when upikit first sees an upgrade that it did not start.
	Requested time.Time `json:"requested,omitzero"`
}

// Begun reports whether the cluster may have received the request.
func (u Upgrade) Begun() bool { return !u.Requested.IsZero() }

// Foreign reports whether someone else requested the current hop. upikit has then recorded no image for it.
func (u Upgrade) Foreign() bool { return u.Begun() && u.Image == "" }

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

// SeenReleases is what a cluster's API reports about its releases.
type SeenReleases struct {
	// Upgraded is the last release that the cluster has completed. It is zero if that is the release of the install.
	Upgraded Release
	// Target is the name of the release of an unfinished upgrade, or "".
	Target string
}

// Observe makes the record agree with what the cluster reports, whoever upgraded it.
func (r *Record) Observe(seen SeenReleases) {
	previous := r.RunningVersion()
	if seen.Upgraded.Name != r.Generation.Upgraded.Name {
		r.Generation.Upgraded = seen.Upgraded
		r.Generation.Version = r.Running().Name
	}
	upgrade := r.Generation.Upgrade
	switch running := r.RunningVersion(); {
	case seen.Target != "":
		if upgrade.To != seen.Target {
			upgrade = Upgrade{From: previous, To: seen.Target}
		}
		if !upgrade.Begun() {
			upgrade.Requested = time.Now().UTC()
		}
	case upgrade.To == running && upgrade.Goal != "":
		upgrade = Upgrade{From: running, Goal: upgrade.Goal, NoSnapshot: upgrade.NoSnapshot, Unverified: upgrade.Unverified}
	case upgrade.From == running && !upgrade.Foreign():
		// The request was never sent, or was withdrawn. The snapshot and the confirmations still apply.
		upgrade.Requested = time.Time{}
	default:
		upgrade = Upgrade{}
	}
	r.Generation.Upgrade = upgrade
}

// ForgetReachedGoal deletes the record of an upgrade whose last hop has finished.
func (r *Record) ForgetReachedGoal() {
	if upgrade := r.Generation.Upgrade; upgrade.To == "" && upgrade.Goal == upgrade.From {
		r.Generation.Upgrade = Upgrade{}
	}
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
	previous := cmp.Or(upgrade.From, r.RunningVersion())
	for _, snapshot := range slices.Backward(r.Snapshots) {
		sameInstall := snapshot.Generation.Number == r.Generation.Number
		if sameInstall && snapshot.Summary().Release == previous && !snapshot.Generation.Upgrade.Begun() {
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
