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
	"github.com/upikit/upikit/internal/assets/registry"
	"github.com/upikit/upikit/internal/secrets"
)

// pullTimeout is shared among the image's mirrors and its source.
const pullTimeout = 8 * time.Second

type attempt struct {
	image registry.Image
	err   error
}

type pullFacts struct {
	// attempts go the way that the nodes would, and end at the first success.
	// There are none if the install-config leaves the nodes nowhere to look.
	attempts []attempt
	// byHostProxy says that the image was found through the proxy of the host's environment.
	byHostProxy bool
}

func gatherPull(ctx context.Context, s Subject) (pullFacts, error) {
	image := s.Record.Release.Image
	if image == "" {
		return pullFacts{}, notApplicable("the installer names the image; `up` checks it before it makes a machine")
	}
	if s.Cached != nil && s.Cached(image) {
		return pullFacts{}, notApplicable("the image cache holds the whole release")
	}
	pulling, err := s.Install.Pulling()
	if err != nil {
		return pullFacts{}, err
	}
	var facts pullFacts
	var trying sync.WaitGroup
	// The nodes never see the host's proxy variables, so those only explain a failure.
	hostCtx, enough := context.WithCancel(ctx)
	defer enough()
	if host := httpproxy.FromEnvironment(); host.HTTPSProxy != "" && pulling.HTTPSProxy == "" {
		withHostProxy := pulling
		withHostProxy.HTTPSProxy = host.HTTPSProxy
		withHostProxy.NoProxy = host.NoProxy
		trying.Go(func() { facts.byHostProxy = anySucceeded(tryPull(hostCtx, withHostProxy, image)) })
	}
	facts.attempts = tryPull(ctx, pulling, image)
	if anySucceeded(facts.attempts) {
		enough()
	}
	trying.Wait()
	return facts, nil
}

// tryPull asks for the image's manifest in each place where a node would look, until one has it.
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
		// These are the words that a node logs, and that people search for.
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

// judgePull only warns, since the host's way to a registry need not be the nodes'.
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
	v := warned("the release image %s cannot be pulled, and the bootstrap node needs it", s.Record.Release.Image).withEvidence(evidence...)
	if len(f.attempts) == 0 {
		return v.withRemedy("Its source has `sourcePolicy: NeverContactSource`, and mirrors serve only images that are named by digest. " +
			"Use an installer that names the release by digest, or remove that policy.")
	}
	first := f.attempts[0].err
	firstIsMirror := f.attempts[0].image.Repository != registry.ParseImage(s.Record.Release.Image).Repository
	switch {
	case f.byHostProxy:
		return v.withRemedy("It can through this host's HTTPS_PROXY, which the nodes do not use. Set proxy.httpsProxy in install-config.yaml.")
	case errors.Is(first, registry.ErrNotFound) && firstIsMirror:
		return v.withRemedy("Copy this release to the mirror (`oc adm release mirror`), or choose one that it has with --release.")
	case errors.Is(first, registry.ErrNotFound):
		return v.withRemedy("Choose another release with --release, or with `release:` in lab.yaml.")
	case errors.Is(first, registry.ErrDenied):
		return v.withRemedy("Put a current login for that registry in the install-config's pullSecret.")
	case errors.As(first, new(*tls.CertificateVerificationError)):
		return v.withRemedy("Put the CA of the registry or the proxy in the install-config's additionalTrustBundle, and check the host's clock.")
	}
	return v.withRemedy("Check the host's way to the registry. Behind a proxy set `proxy` in install-config.yaml; offline, set imageDigestSources.")
}
