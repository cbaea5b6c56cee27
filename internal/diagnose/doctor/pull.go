package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/assets/ratelimit"
	"github.com/upikit/upikit/internal/assets/registry"
	"github.com/upikit/upikit/internal/secrets"
)

// pullTimeout is the total time for trying the image's mirrors and its source.
const pullTimeout = 8 * time.Second

type attempt struct {
	image registry.Image
	err   error
}

type pullFacts struct {
	// attempts are in the order that the nodes would use, and end at the first success.
	// There are none if the install-config allows no location for the image.
	attempts []attempt
	// byHostProxy is true if the image was found through the proxy that is set in the host's environment.
	byHostProxy bool
}

func gatherPull(ctx context.Context, s Subject) (pullFacts, error) {
	image := s.Record.Release.Image
	if image == "" {
		return pullFacts{}, notApplicable("the release image is not known yet; `up` gets it from the installer and checks it before creating any VM")
	}
	if s.Cached != nil && s.Cached(image) {
		return pullFacts{}, notApplicable("the image cache contains the whole release")
	}
	pulling, err := s.Install.Pulling()
	if err != nil {
		return pullFacts{}, err
	}
	var facts pullFacts
	var trying sync.WaitGroup
	// The nodes do not use the host's proxy variables, so this attempt only helps to explain a failure.
	hostCtx, cancelHostAttempt := context.WithCancel(ctx)
	defer cancelHostAttempt()
	if host := httpproxy.FromEnvironment(); host.HTTPSProxy != "" && pulling.HTTPSProxy == "" {
		withHostProxy := pulling
		withHostProxy.HTTPSProxy = host.HTTPSProxy
		withHostProxy.NoProxy = host.NoProxy
		trying.Go(func() { facts.byHostProxy = anySucceeded(tryPull(hostCtx, withHostProxy, image)) })
	}
	facts.attempts = tryPull(ctx, pulling, image)
	if anySucceeded(facts.attempts) {
		cancelHostAttempt()
	}
	trying.Wait()
	return facts, nil
}

// tryPull requests the image's manifest from each location that a node would try, until one has it.
func tryPull(ctx context.Context, pulling installconfig.Pulling, image string) []attempt {
	client := registry.New(pulling)
	defer client.Close()
	locations := registry.ParseImage(image).Locations(pulling)
	var attempts []attempt
	for _, location := range locations {
		err := findManifest(ctx, client, location, pullTimeout/time.Duration(len(locations)))
		attempts = append(attempts, attempt{location, err})
		if err == nil {
			break
		}
	}
	return attempts
}

func findManifest(ctx context.Context, client *registry.Client, image registry.Image, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	response, err := client.Do(ctx, registry.Request{
		Method: http.MethodHead, Repository: image.Repository, Kind: registry.Manifests, Reference: image.Reference(),
	})
	if errors.Is(err, registry.ErrNotFound) {
		// A node logs this text, and users search for it.
		return fmt.Errorf("%w (manifest unknown)", err)
	}
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func anySucceeded(attempts []attempt) bool {
	return slices.ContainsFunc(attempts, func(a attempt) bool { return a.err == nil })
}

// judgePull reports a failed pull only as a warning, because the nodes may reach the registry by another route than the host.
func judgePull(s Subject, f pullFacts) verdict {
	if anySucceeded(f.attempts) {
		return passed("%s can be pulled", f.attempts[len(f.attempts)-1].image)
	}
	redactor := secrets.New(s.Install.Secrets()...)
	var evidence []string
	for _, a := range f.attempts {
		host, _, _ := strings.Cut(a.image.Repository, "/")
		evidence = append(evidence, redactor.String(fmt.Sprintf("%s: %v", host, a.err)))
	}
	v := warned("cannot pull the release image %s, which the bootstrap node requires", s.Record.Release.Image).withEvidence(evidence...)
	if len(f.attempts) == 0 {
		return v.withRemedy("The image's source has `sourcePolicy: NeverContactSource`, and mirrors serve only images that are referenced by digest. " +
			"Use an installer that references the release by digest, or remove that policy.")
	}
	first := f.attempts[0].err
	firstIsMirror := f.attempts[0].image.Repository != registry.ParseImage(s.Record.Release.Image).Repository
	rateLimit, isRateLimit := errors.AsType[*ratelimit.Error](first)
	switch {
	case isRateLimit:
		return v.withRemedy("%s", rateLimit.Remedy(registry.MaxRetryWait))
	case f.byHostProxy:
		return v.withRemedy("The pull works through this host's HTTPS_PROXY, but the nodes do not use that proxy. Set proxy.httpsProxy in install-config.yaml.")
	case errors.Is(first, registry.ErrNotFound) && firstIsMirror:
		return v.withRemedy("Copy this release to the mirror (`oc adm release mirror`), or use --release to choose a release that the mirror has.")
	case errors.Is(first, registry.ErrNotFound):
		return v.withRemedy("Choose another release with --release, or with `release:` in lab.yaml.")
	case errors.Is(first, registry.ErrDenied):
		return v.withRemedy("Add valid credentials for that registry to pullSecret in install-config.yaml.")
	case errors.As(first, new(*tls.CertificateVerificationError)):
		return v.withRemedy("Add the CA certificate of the registry or the proxy to additionalTrustBundle in install-config.yaml, and check the host's clock.")
	}
	return v.withRemedy("Check that the host can reach the registry. If you use a proxy, set `proxy` in install-config.yaml. " +
		"For an offline install, set imageDigestSources.")
}
