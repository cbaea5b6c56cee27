package upgrade

import (
	"fmt"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/upikit/upikit/internal/warning"
)

// retryPeriod is how long a refusal that may pass must last before it is final. The cluster version operator checks a
// request again at least every four minutes, and an attempt to verify a signature can take two.
const retryPeriod = 6 * time.Minute

// backupPeriod is how long etcd's backup may take. It leaves time for two checks of the request as well.
const backupPeriod = 15 * time.Minute

// refusal is the cluster's reason for not accepting a request.
type refusal struct {
	Problem
	// patience is how long the refusal must last before it is final. A failed download is never final.
	patience time.Duration
}

// answersRequest reports whether the condition ReleaseAccepted is about the request in the spec. Only its message can
// tell, because status.observedGeneration does not advance when the cluster version operator answers a request.
func (c Cluster) answersRequest(answer configv1.ClusterOperatorStatusCondition) bool {
	request := c.requested()
	if request == (Release{}) {
		return false
	}
	sameImage := request.Image == "" || strings.Contains(answer.Message, fmt.Sprintf("image=%q", request.Image))
	sameVersion := request.Version == "" || strings.Contains(answer.Message, fmt.Sprintf("version=%q", request.Version))
	return sameImage && sameVersion
}

// refusal returns why the cluster does not accept the request in the spec, if it has said so.
func (c Cluster) refusal() (refusal, bool) {
	request := c.requested()
	answer := condition(c.Version.Status.Conditions, releaseAccepted)
	invalid := condition(c.Version.Status.Conditions, versionInvalid)
	// The cluster version operator ignores an invalid field, and still acts on the others.
	if request != (Release{}) && invalid.Status == configv1.ConditionTrue && strings.Contains(invalid.Message, "spec.desiredUpdate") {
		return c.refused(invalid, "the request is invalid", "Correct the field that the evidence names.", retryPeriod), true
	}
	if answer.Status != configv1.ConditionFalse || !c.answersRequest(answer) {
		return refusal{}, false
	}
	unverified := answer.Reason == "RetrievePayload" && strings.Contains(answer.Message, "cannot be verified")
	failedChecks := answer.Reason == "PreconditionChecks"
	switch {
	case c.Version.Spec.DesiredUpdate.Force && (unverified || failedChecks):
		// A forced request skips both, so this is the answer to an earlier request for the same release.
		return refusal{}, false
	case unverified:
		return c.refused(answer, "it cannot verify the signature",
			"Check that the cluster can reach its signature store, and that the release is signed with a key that the cluster has.", retryPeriod), true
	case failedChecks && strings.Contains(answer.Message, `"ClusterVersionUpgradeable"`):
		// The condition Upgradeable lags behind, for example after an admin gate was acknowledged.
		return c.refused(answer, "it is not upgradeable", "Run `upikit oc -- adm upgrade` to see what must be fixed first.", retryPeriod), true
	case failedChecks && strings.Contains(answer.Message, `"EtcdRecentBackup"`):
		// Up to 4.14, every change of the minor version is refused at first. This refusal is what starts the backup.
		return c.refused(answer, "etcd has not finished its backup",
			"The backup usually takes a few minutes. Run `upikit oc -- describe clusteroperator etcd` for details.", backupPeriod), true
	case failedChecks:
		return c.refused(answer, "a precondition failed", "Run `upikit upgrade --dry-run` to see which release comes next.", 0), true
	case answer.Reason == "VerifyPayloadVersion":
		return c.refused(answer, "the image contains another version", "Check that the release site names the right image.", 0), true
	case answer.Reason == "LoadPayload":
		return c.refused(answer, "it cannot load the release's manifests", "Choose another release.", retryPeriod), true
	}
	failure := c.refused(answer, "", "The cluster keeps trying. Check that the control plane can reach the registry, and that a mirror has this release.", 0)
	failure.Kind = warning.UpgradeDownload
	failure.Message = "the cluster cannot download " + request.String()
	return failure, true
}

func (c Cluster) refused(answer configv1.ClusterOperatorStatusCondition, cause, remedy string, patience time.Duration) refusal {
	// The message begins with the version and the image, which would leave no room for the cause on one line.
	detail := answer.Message
	if _, rest, found := strings.Cut(detail, fmt.Sprintf("image=%q", c.requested().Image)); found {
		detail = strings.TrimPrefix(strings.TrimLeft(rest, ": "), "failure=")
	}
	return refusal{patience: patience, Problem: Problem{
		Kind: warning.UpgradeRefused, Since: c.onHost(answer.LastTransitionTime.Time),
		Message:  "the cluster refuses to upgrade to " + c.requested().String() + ", because " + cause,
		Remedy:   remedy,
		Evidence: firstFew(quoted(strings.Split(detail, "\n")...)),
	}}
}
