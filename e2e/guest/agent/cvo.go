package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// observationDelay is how long observedGeneration stays behind while a request is refused. The real operator updates
// it only when it next applies the old release, which can take minutes.
const observationDelay = 30 * time.Second

// versionSpec is the spec of the ClusterVersion.
type versionSpec struct {
	DesiredUpdate *updateRequest
	Overrides     []struct{ Unmanaged bool }
}

type updateRequest struct {
	Version, Image string
	Force          bool
}

func parseVersionSpec(clusterVersion object) (versionSpec, error) {
	var spec versionSpec
	err := json.Unmarshal(clusterVersion.Spec, &spec)
	return spec, err
}

// versionOperator is one round of a cluster version operator that can upgrade the cluster. All of its state is in the
// API, so it continues after a reboot.
type versionOperator struct {
	operators
	site site
	// all contains the ClusterOperators at the start of the round.
	all []object
	// interruption is how long interruptedOperator is unavailable.
	interruption time.Duration
}

func (v versionOperator) sync(current object, spec versionSpec) error {
	next := current.Status
	next.History = slices.Clone(next.History)
	upgradeable, err := v.upgradeable(current, spec)
	if err != nil {
		return err
	}
	request, invalid := resolveRequest(spec.DesiredUpdate, next)
	accepted := v.consider(request, &next, upgradeable)
	next.Conditions, err = v.apply(&next)
	if err != nil {
		return err
	}
	next.Conditions = slices.Concat(next.Conditions, []condition{accepted, noUpdateService()}, upgradeable, invalid)

	before := current.condition(accepted.Type)
	refusedRecently := accepted.Status == "False" && (before.Status != "False" || time.Since(before.Since) < observationDelay)
	if !refusedRecently {
		next.Observed = current.Metadata.Generation
	}
	if next.Observed == current.Status.Observed && next.Desired == current.Status.Desired && sameConditions(next.Conditions, current.Status.Conditions) {
		return nil
	}
	return v.admin.setStatus(versionPath, next)
}

// resolveRequest returns the release that the spec asks for, which is the current one if it asks for none. It also
// returns the Invalid condition, if the spec is invalid.
func resolveRequest(request *updateRequest, s status) (updateRequest, []condition) {
	running := updateRequest{Version: s.Desired.Version, Image: s.Desired.Image}
	if request == nil {
		return running, nil
	}
	if request.Image != "" {
		return *request, nil
	}
	for _, available := range s.AvailableUpdates {
		if available.Version == request.Version {
			return updateRequest{available.Version, available.Image, request.Force}, nil
		}
	}
	if slices.ContainsFunc(s.History, func(entry update) bool { return entry.Version == request.Version }) {
		return running, nil
	}
	message := fmt.Sprintf("The cluster version is invalid: spec.desiredUpdate.version: Invalid value: %q: when image is empty the update must be an available update", request.Version)
	return running, []condition{newCondition("Invalid", true, message).because("InvalidClusterVersion")}
}

// consider loads the requested release, and returns the ReleaseAccepted condition. If it accepts a new release, it
// makes that release the target in s.
func (v versionOperator) consider(request updateRequest, s *status, upgradeable []condition) condition {
	if request.Image == s.Desired.Image {
		return payloadLoaded(s.Desired)
	}
	refuse := func(reason, format string, cause any) condition {
		return newCondition("ReleaseAccepted", false, fmt.Sprintf(format, request.Version, request.Image, cause)).because(reason)
	}
	const retrievalFailed = "Retrieving payload failed version=%q image=%q failure="
	var risks []string
	unverified := v.verify(request.Image)
	if unverified != nil {
		if !request.Force {
			return refuse("RetrievePayload", retrievalFailed+"The update cannot be verified: %v", unverified)
		}
		risks = append(risks, fmt.Sprintf("Target release version=%q image=%q cannot be verified, but continuing anyway because the update was forced: %v",
			request.Version, request.Image, unverified))
	}
	name, err := v.site.payloadVersion(request.Image)
	if err != nil {
		return refuse("RetrievePayload", retrievalFailed+"Unable to download and prepare the update: %v", err)
	}
	request.Version = cmp.Or(request.Version, name)
	if request.Version != name {
		mismatch := fmt.Sprintf("release image version %s does not match the expected upstream version %s", name, request.Version)
		return refuse("VerifyPayloadVersion", "Verifying payload failed version=%q image=%q failure=%v", mismatch)
	}
	blocked, summary := summarize(checkPreconditions(*s, upgradeable, name), request.Force)
	if blocked {
		return refuse("PreconditionChecks", "Preconditions failed for payload loaded version=%q image=%q: %v", summary)
	}

	v.log.printf("Working towards %s", name)
	s.History[0].Completed = cmp.Or(s.History[0].Completed, new(now()))
	s.History = slices.Insert(s.History, 0, update{State: "Partial", Version: name, Image: request.Image, Started: now(),
		Verified: unverified == nil, AcceptedRisks: strings.Join(append(risks, summary), "\n")})
	s.Desired = version{Version: name, Image: request.Image}
	return payloadLoaded(s.Desired)
}

func payloadLoaded(release version) condition {
	message := fmt.Sprintf(`Payload loaded version=%q image=%q architecture="amd64"`, release.Version, release.Image)
	return newCondition("ReleaseAccepted", true, message).because("PayloadLoaded")
}

// noUpdateService returns the condition of a cluster that cannot reach OKD's update service.
func noUpdateService() condition {
	const message = "Unable to retrieve available updates: dial tcp: lookup amd64.origin.releases.ci.openshift.org: no such host"
	return newCondition("RetrievedUpdates", false, message).because("RemoteFailed")
}
