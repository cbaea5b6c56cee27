package upgrade

import (
	"context"
	"fmt"
	"regexp"

	configv1 "github.com/openshift/api/config/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/upikit/upikit/internal/kube"
)

var imageByDigest = regexp.MustCompile(`^[^@\s]+@sha256:([0-9a-f]{64})$`)

// digestOf returns the hexadecimal digits of an image's digest.
func digestOf(image string) (string, error) {
	match := imageByDigest.FindStringSubmatch(image)
	if match == nil {
		return "", fmt.Errorf("the release image %q has no SHA-256 digest, so the cluster could not verify it", image)
	}
	return match[1], nil
}

// desiredUpdate is configv1.Update with every field written, because a merge patch keeps the fields that it omits.
type desiredUpdate struct {
	Architecture string `json:"architecture"`
	Version      string `json:"version"`
	Image        string `json:"image"`
	Force        bool   `json:"force"`
}

// updateSpec is the part of the ClusterVersion's spec that upikit writes. A nil request removes the field.
type updateSpec struct {
	DesiredUpdate *desiredUpdate `json:"desiredUpdate"`
}

// Request asks the cluster to upgrade to a release, whose image must have a digest. With force, the cluster skips the
// signature and all of its preconditions. It is safe to repeat.
func Request(ctx context.Context, client *kube.Client, target Release, force bool) error {
	if _, err := digestOf(target.Image); err != nil {
		return err
	}
	spec := updateSpec{&desiredUpdate{Version: target.Version, Image: target.Image, Force: force}}
	return kube.Merge(ctx, client, versionPath, map[string]updateSpec{"spec": spec})
}

// Withdraw removes a request that the cluster has not accepted. It returns false if there is no such request. An
// accepted request stays, because the cluster cannot undo an upgrade.
func Withdraw(ctx context.Context, client *kube.Client) (withdrawn bool, err error) {
	for {
		version, err := readVersion(ctx, client)
		if err != nil {
			return false, err
		}
		c := Cluster{Version: version}
		answer := condition(version.Status.Conditions, releaseAccepted)
		justAccepted := answer.Status == configv1.ConditionTrue && c.answersRequest(answer)
		if c.requested() == (Release{}) || justAccepted {
			return false, nil
		}
		err = kube.MergeSpec(ctx, client, versionPath, version.ObjectMeta, updateSpec{})
		if !apierrors.IsConflict(err) {
			return err == nil, err
		}
	}
}
