package assets

import (
	"context"
	"net/url"
	"slices"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/assets/signature"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/stepid"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// NewVerifier returns the verifier for a release. It trusts the keys of the release's publisher, of this host and of
// lab.yaml. A mirror's signatures directory replaces the publisher's stores, as the mirror replaces the release site.
func NewVerifier(lab *labconfig.Lab, cache *release.Store, releaseName string) (signature.Verifier, error) {
	publisher := signature.OKD()
	if (release.Release{Name: releaseName}).IsOCP() {
		publisher = signature.OCP()
	}
	builtIn, err := publisher.Keys()
	if err != nil {
		return signature.Verifier{}, err
	}
	hostFiles, err := signature.KeyFilesIn(signature.HostKeysDir)
	if err != nil {
		return signature.Verifier{}, err
	}
	added, err := signature.ReadKeys(append(hostFiles, lab.Signatures.Keys...))
	if err != nil {
		return signature.Verifier{}, err
	}
	stores := publisher.Stores
	if cache.BaseURL != "" {
		mirror, _ := url.JoinPath(cache.BaseURL, "signatures") // The verifier reports an invalid URL.
		stores = []string{mirror}
	}
	return signature.Verifier{Keys: append(builtIn, added...), Stores: slices.Concat(lab.Signatures.Stores, stores), Cache: cache}, nil
}

// SignatureError returns the error for a release with a bad signature.
func SignatureError(releaseName string, result signature.Result) error {
	return report.Errorf(report.KindHost, "release %s has a bad signature: %s", releaseName, result.Detail).WithRemedy("%s", result.Remedy())
}

// VerifyKeptPin verifies the signature of a release that a reinstall keeps. It does nothing if Apply still has to run,
// because Apply verifies the release that it pins.
func (r Release) VerifyKeptPin(ctx context.Context) error {
	if r.PinState().State != report.StepDone {
		return nil
	}
	return r.verify(ctx, r.State.Record().Release)
}

// verify returns an error for a bad signature, and warns if there is no good one. It does nothing after the nodes have
// booted, because it is then too late to refuse the release.
func (r Release) verify(ctx context.Context, pinned state.Release) error {
	if r.State.Record().Generation.AnyNodeBooted() {
		return nil
	}
	verifier, err := NewVerifier(r.Lab, r.Cache, pinned.Name)
	if err != nil {
		return err
	}
	result := verifier.Verify(ctx, pinned.Image)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case result.Status == signature.Bad:
		return SignatureError(pinned.Name, result)
	case result.Status == signature.Good:
		r.Report.Note(stepid.Release, "the release image is signed with key %s", result.Fingerprint)
	default:
		r.Report.Warn(warning.ReleaseSignature, "could not verify release "+pinned.Name+": "+result.Detail, result.Remedy())
	}
	return nil
}
