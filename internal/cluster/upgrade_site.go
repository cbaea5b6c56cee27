package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/assets"
	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/assets/signature"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/kube/upgrade"
	"github.com/upikit/upikit/internal/upgradepath"
	"github.com/upikit/upikit/report"
)

// releaseSite answers an upgrade's questions about releases. It knows nothing of the cluster's API.
type releaseSite struct {
	store *release.Store
	lab   *labconfig.Lab
}

// checkUpgradeTo returns an error if to cannot be the value of --to for any cluster.
func checkUpgradeTo(to string) error {
	if to == "" || release.IsChannel(to) || releaseOf(to).Major != 0 {
		return nil
	}
	return report.Errorf(report.KindUsage, "invalid --to %.80q", to).
		WithRemedy("Use stable, a minor version such as 4.21, or a release such as %s. Run `upikit releases` to list the releases.", release.Example)
}

// goal returns the release that the user means by to, for a cluster that runs from. That is from itself if nothing is newer.
func (s releaseSite) goal(ctx context.Context, from release.Release, to string) (release.Release, error) {
	if to == "" {
		stable, err := s.stable(ctx, from, nextMinor(from))
		if err != nil {
			return release.Release{}, err
		}
		next, found, err := upgradepath.Next(from, stable)
		if !found {
			return from, err
		}
		return next, nil
	}
	if !release.IsChannel(to) {
		return releaseOf(to), nil
	}
	series, isSeries := release.ParseSeries(to)
	switch {
	case from.IsOCP() && isSeries:
		to = "ocp:stable-" + series.String()
	case from.IsOCP() && strings.EqualFold(to, "stable"):
		to = "ocp:stable"
	}
	newest, _, err := s.store.ResolveOrRecall(ctx, to)
	inChannel := !isSeries || series.Contains(from)
	if err == nil && inChannel && from.IsOCP() == newest.IsOCP() && release.Compare(newest, from) < 0 {
		return from, nil
	}
	return newest, err
}

func nextMinor(from release.Release) release.Series {
	return release.Series{Major: from.Major, Minor: from.Minor + 1}
}

// stable lists the stable releases through which a cluster could be upgraded. OCP's site has no list, so for OCP the
// result has the newest release of each minor version up to last.
func (s releaseSite) stable(ctx context.Context, from release.Release, last release.Series) ([]release.Release, error) {
	var stable []release.Release
	if !from.IsOCP() {
		listed, err := s.store.List(ctx)
		for _, entry := range listed {
			if !entry.Preview {
				stable = append(stable, entry.Release)
			}
		}
		return stable, err
	}
	for minor := from.Minor; minor <= last.Minor || from.Major < last.Major; minor++ {
		newest, err := s.store.Resolve(ctx, fmt.Sprintf("ocp:stable-%d.%d", from.Major, minor))
		if err != nil && len(stable) == 0 {
			return nil, err
		} else if err != nil {
			// The channel of a minor version does not exist until that version is released.
			break
		}
		stable = append(stable, newest)
	}
	return stable, ctx.Err()
}

// path returns the hops from one release to another. It reads the site's list only if one hop is not enough.
func (s releaseSite) path(ctx context.Context, from, goal release.Release) ([]upgradeHop, error) {
	releases, err := upgradepath.Find(from, goal, nil)
	if err != nil && upgradepath.CheckGoal(from, goal) == nil {
		stable, listErr := s.stable(ctx, from, release.Series{Major: goal.Major, Minor: goal.Minor})
		if listErr != nil {
			return nil, listErr
		}
		releases, err = upgradepath.Find(from, goal, stable)
	}
	if err != nil {
		return nil, err
	}
	var hops []upgradeHop
	for _, to := range releases {
		image, err := s.image(ctx, to)
		if err != nil {
			return nil, err
		}
		hops = append(hops, upgradeHop{Hop: report.Hop{From: from.Name, To: to.Name, Image: image}, release: to})
		from = to
	}
	return hops, nil
}

// image returns a release's image by digest. If the release is in the cache, that needs no network.
func (s releaseSite) image(ctx context.Context, r release.Release) (string, error) {
	if slices.Contains(s.store.Cached(), r) {
		installer, err := s.store.Installer(ctx, r)
		if err != nil {
			return "", err
		}
		if version, err := assets.InstallerVersion(ctx, installer); err == nil && strings.Contains(version.ReleaseImage, "@sha256:") {
			return version.ReleaseImage, nil
		}
	}
	return s.store.ReleaseImage(ctx, r)
}

// upgradeHop is a hop that has not begun.
type upgradeHop struct {
	report.Hop
	release release.Release
	// signature is one that the cluster's keys accept. It is nil if the hop is Unverified, or is not the next one.
	signature []byte
}

func (h upgradeHop) target() upgrade.Release {
	return upgrade.Release{Version: h.release.Version(), Image: h.Image}
}

// verify looks for the signature of a hop, and returns an error if it is bad. trust is nil for a later hop, because the
// cluster's keys can change with each release.
func (s releaseSite) verify(ctx context.Context, hop *upgradeHop, trust *upgrade.Trust) error {
	verifier, err := assets.NewVerifier(s.lab, s.store, hop.To)
	if err != nil {
		return err
	}
	result := verifier.Verify(ctx, hop.Image)
	var keys clusterKeys
	if trust != nil {
		keys = parseClusterKeys(*trust)
	}
	if result.Status != signature.Bad && len(keys) > 0 && !keys.accept(hop.Image, result.Signature) {
		// The release may have a second signature, or the cluster may know another store.
		verifier.Keys = slices.Concat(keys...)
		verifier.Stores = slices.Concat(verifier.Stores, without(trust.Stores, verifier.Stores))
		if second := verifier.Verify(ctx, hop.Image); second.Status == signature.Good || second.Status == signature.Bad {
			result = second
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case result.Status == signature.Bad:
		return assets.SignatureError(hop.To, result)
	case keys.accept(hop.Image, result.Signature):
		hop.signature = result.Signature
	case result.Status != signature.Good:
		hop.Unverified = cmp.Or(result.Detail, "the release has no signature")
	case trust != nil:
		hop.Unverified = "the signature is good, but the cluster does not have the key that made it (" + result.Fingerprint + ")"
	}
	return nil
}

func without(all, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(item string) bool { return slices.Contains(unwanted, item) })
}

// clusterKeys has one entry for each key ring of a cluster.
type clusterKeys []signature.Keys

func parseClusterKeys(trust upgrade.Trust) clusterKeys {
	var rings clusterKeys
	for _, data := range trust.Keys {
		ring, _ := signature.ParseKeys(data) // A ring that cannot be read accepts nothing.
		rings = append(rings, ring)
	}
	return rings
}

// accept reports whether the cluster will accept a signature, which requires every key ring to accept it.
func (c clusterKeys) accept(image string, signed []byte) bool {
	return len(c) > 0 && !slices.ContainsFunc(c, func(ring signature.Keys) bool { return !ring.Accepts(image, signed) })
}
