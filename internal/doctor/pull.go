package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/upikit/upikit/internal/redact"
)

// pullLimit is shared among the image's mirrors and its source.
const pullLimit = 8 * time.Second

type attempt struct {
	image string
	err   error
}

type pullFacts struct {
	// attempts go the way that the nodes would, and end at the first success.
	attempts []attempt
	// byHostProxy says that the image was found through the proxy of the host's environment.
	byHostProxy bool
}

func gatherPull(ctx context.Context, s Subject) (pullFacts, error) {
	image := s.Record.Release.Image
	if image == "" {
		return pullFacts{}, inapplicable("the installer names the image; `up` checks it before it makes a machine")
	}
	if s.Cached != nil && s.Cached(image) {
		return pullFacts{}, inapplicable("the image cache holds the whole release")
	}
	config, err := readPullConfig(s.Install)
	if err != nil {
		return pullFacts{}, err
	}
	var facts pullFacts
	var trying sync.WaitGroup
	// The nodes never see the host's proxy variables, so those only explain a failure.
	hostCtx, enough := context.WithCancel(ctx)
	defer enough()
	if own := httpproxy.FromEnvironment(); own.HTTPSProxy != "" && config.Proxy.HTTPS == "" {
		trying.Go(func() { facts.byHostProxy = found(config.try(hostCtx, own, image)) })
	}
	facts.attempts = config.try(ctx, &httpproxy.Config{HTTPSProxy: config.Proxy.HTTPS, NoProxy: config.Proxy.NoProxy}, image)
	if found(facts.attempts) {
		enough()
	}
	trying.Wait()
	return facts, nil
}

func (c pullConfig) try(ctx context.Context, proxy *httpproxy.Config, image string) []attempt {
	client, places := c.client(proxy), c.places(image)
	var attempts []attempt
	for _, place := range places {
		limited, cancel := context.WithTimeout(ctx, pullLimit/time.Duration(len(places)))
		attempts = append(attempts, attempt{place, findManifest(limited, client, place, c.auth(place))})
		cancel()
		if found(attempts) {
			break
		}
	}
	return attempts
}

func found(attempts []attempt) bool {
	return slices.ContainsFunc(attempts, func(a attempt) bool { return a.err == nil })
}

// judgePull only warns, since the host's way to a registry need not be the nodes'.
func judgePull(s Subject, f pullFacts) verdict {
	if found(f.attempts) {
		return fine("%s can be pulled", f.attempts[len(f.attempts)-1].image)
	}
	redactor := redact.New(s.Install.Secrets()...)
	var evidence []string
	for _, a := range f.attempts {
		host, _, _ := splitImage(a.image)
		evidence = append(evidence, redactor.String(fmt.Sprintf("%s: %v", host, a.err)))
	}
	v := risky("the release image %s cannot be pulled, and the bootstrap node needs it", s.Record.Release.Image).seen(evidence...)
	switch first := f.attempts[0].err; {
	case f.byHostProxy:
		return v.cure("It can through this host's HTTPS_PROXY, which the nodes do not use. Set proxy.httpsProxy in install-config.yaml.")
	case errors.Is(first, errGone) && len(f.attempts) > 1:
		return v.cure("Copy this release to the mirror (`oc adm release mirror`), or choose one that it has with --release.")
	case errors.Is(first, errGone):
		return v.cure("Choose another release with --release, or with `release:` in lab.yaml.")
	case errors.Is(first, errDenied):
		return v.cure("Put a current login for that registry in the install-config's pullSecret.")
	case errors.As(first, new(*tls.CertificateVerificationError)):
		return v.cure("Put the CA of the registry or the proxy in the install-config's additionalTrustBundle, and check the host's clock.")
	}
	return v.cure("Check the host's way to the registry. Behind a proxy set `proxy` in install-config.yaml; offline, set imageDigestSources.")
}
