package upgrade

import (
	"cmp"
	"context"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upikit/upikit/internal/kube"
)

// These conditions of the ClusterVersion have no constant in github.com/openshift/api.
const (
	versionFailing  configv1.ClusterStatusConditionType = "Failing"
	versionInvalid  configv1.ClusterStatusConditionType = "Invalid"
	releaseAccepted configv1.ClusterStatusConditionType = "ReleaseAccepted"
)

// Release is a release as the cluster knows it. A request that upikit did not send may lack one of the two fields.
type Release struct{ Version, Image string }

// String returns the version, or the image if the version is not known.
func (r Release) String() string { return kube.OneLine(cmp.Or(r.Version, r.Image)) }

// is reports whether both name the same release. One release can have images in several registries.
func (r Release) is(other Release) bool {
	if r.Version != "" && other.Version != "" {
		return r.Version == other.Version
	}
	return r.Image != "" && r.Image == other.Image
}

// series returns the major and minor version, such as "4.20".
func (r Release) series() string {
	parts := strings.SplitN(r.Version, ".", 3)
	return strings.Join(parts[:min(len(parts), 2)], ".")
}

// Versions is what the ClusterVersion says about releases. A release that does not apply is zero.
type Versions struct {
	// Installed is the oldest entry of the history.
	Installed Release
	// Running is the newest release that the cluster has completed. It is zero during the install.
	Running Release
	// Applying is the release of an upgrade that the cluster has accepted and not completed.
	Applying Release
	// Requested is the release of a request that the cluster has not accepted yet, or has refused.
	Requested Release
	// Offered lists the upgrades that the update service recommends.
	Offered []Release
	// Risks says, by version, why the update service does not recommend an upgrade.
	Risks map[string]string
}

// ReadVersions reads only the ClusterVersion. The result is zero if the cluster has none.
func ReadVersions(ctx context.Context, client *kube.Client) (Versions, error) {
	version, err := readVersion(ctx, client)
	return Cluster{Version: version}.Versions(), err
}

// Versions returns the releases that the ClusterVersion names.
func (c Cluster) Versions() Versions {
	var v Versions
	status := c.Version.Status
	for _, entry := range slices.Backward(status.History) {
		release := Release{entry.Version, entry.Image}
		v.Installed = cmp.Or(v.Installed, release)
		if entry.State == configv1.CompletedUpdate {
			v.Running = release
			v.Applying = Release{}
		} else if v.Running != (Release{}) {
			v.Applying = release
		}
	}
	v.Requested = c.requested()
	for _, update := range status.AvailableUpdates {
		v.Offered = append(v.Offered, Release{update.Version, update.Image})
	}
	for _, update := range status.ConditionalUpdates {
		recommended := meta.FindStatusCondition(update.Conditions, "Recommended")
		if recommended == nil || recommended.Status == metav1.ConditionTrue {
			continue
		}
		if v.Risks == nil {
			v.Risks = map[string]string{}
		}
		v.Risks[update.Release.Version] = kube.OneLine(recommended.Message)
	}
	return v
}

// newest returns the newest entry of the history, which is the last release that the cluster accepted.
func (c Cluster) newest() configv1.UpdateHistory {
	if len(c.Version.Status.History) == 0 {
		return configv1.UpdateHistory{}
	}
	return c.Version.Status.History[0]
}

// accepted returns the release of the newest entry of the history.
func (c Cluster) accepted() Release { return Release{c.newest().Version, c.newest().Image} }

// requested returns the release of a request that is not in the history. The request stays in the spec after an upgrade.
func (c Cluster) requested() Release {
	request := c.Version.Spec.DesiredUpdate
	if request == nil {
		return Release{}
	}
	accepted := c.accepted()
	if request.Image == accepted.Image || (request.Image == "" && request.Version == accepted.Version) {
		return Release{}
	}
	return Release{request.Version, request.Image}
}

// Target returns the release of an unfinished upgrade, whoever started it. The history completes when the control
// plane is updated, so an upgrade is also unfinished while a pool that is not paused has a node with an older release.
func (c Cluster) Target() (target Release, ok bool) {
	v := c.Versions()
	if v.Running == (Release{}) {
		return Release{}, false
	}
	if target = cmp.Or(v.Requested, v.Applying); target != (Release{}) {
		return target, true
	}
	if len(c.Version.Status.History) < 2 {
		return Release{}, false
	}
	for _, node := range c.Nodes {
		pool := c.poolOf(node)
		release := c.releaseOf(node.Annotations[currentConfigKey])
		if pool != nil && !pool.Spec.Paused && release != "" && release != v.Running.Version {
			return v.Running, true
		}
	}
	return Release{}, false
}

// condition returns a condition of an operator or of the ClusterVersion. A missing one is neither true nor false.
func condition(all []configv1.ClusterOperatorStatusCondition, kind configv1.ClusterStatusConditionType) configv1.ClusterOperatorStatusCondition {
	for _, found := range all {
		if found.Type == kind {
			return found
		}
	}
	return configv1.ClusterOperatorStatusCondition{}
}
