package doctor

import (
	"context"

	"github.com/upikit/upikit/internal/badrelease"
)

func gatherReleaseName(_ context.Context, s Subject) (string, error) {
	name := s.Record.RunningVersion()
	if name == "" {
		return "", notApplicable("the release is not known yet; `upikit up` checks it later")
	}
	return name, nil
}

func judgeRelease(s Subject, name string) verdict {
	release, bad := badrelease.Lookup(name)
	if !bad {
		return passed("upikit knows of no serious defect in %s", name)
	}
	result := warned("release %s has a known defect: %s", name, release.Reason).withEvidence("source: " + release.Source)
	const alternatives = "the previous release, %s, or %s or later, which has the fix"
	switch {
	case !s.Record.Generation.NodesComplete.IsZero():
		return result.withRemedy("If the cluster works, you can keep it. Otherwise run `upikit upgrade --to %s`, which has the fix.", release.Fixed)
	case s.Record.Release.OwnInstaller:
		return result.withRemedy("For a new install, use the installer of "+alternatives+".", release.Previous, release.Fixed)
	case s.Record.Generation.AnyNodeBooted():
		return result.withRemedy("If the cluster works, you can keep it. Otherwise install "+alternatives+". "+
			"`upikit rebuild --release %[1]s` does that, but it deletes the cluster and all data on its nodes.", release.Previous, release.Fixed)
	default:
		return result.withRemedy("Use "+alternatives+". For example, run `upikit up --release %[1]s`. "+
			"During the install, you can change the release only with `rebuild`, which deletes the cluster.", release.Previous, release.Fixed)
	}
}
