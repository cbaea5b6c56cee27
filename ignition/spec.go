package ignition

import (
	"errors"
	"fmt"
	"strings"

	"github.com/coreos/go-semver/semver"
	"github.com/coreos/ignition/v2/config"
	"github.com/coreos/ignition/v2/config/util"

	"github.com/upikit/upikit/report"
)

// newestSpec is the newest Ignition spec version that the linked validator supports, and that any release is known to
// accept.
const newestSpec = "3.5.0"

// MaxSpec returns the newest Ignition spec version that a release's nodes and machine config operator accept. For an
// unknown release, pass zeros.
func MaxSpec(major, minor int) string {
	switch {
	case major == 4 && minor < 14:
		return "3.2.0"
	case major == 4 && minor < 19:
		return "3.4.0"
	default:
		return newestSpec
	}
}

// checkConfig rejects a user's config that would make a node fail at its first boot. The installer does not check this.
func checkConfig(what string, raw []byte, maxSpec string) error {
	limit, err := semver.NewVersion(maxSpec)
	if err != nil {
		return fmt.Errorf("invalid maximum Ignition spec version: %w", err)
	}
	version, err := specVersion(raw)
	if err != nil {
		return report.Errorf(report.KindConfig, "%s has no valid ignition.version", what).WithRemedy("Set ignition.version to 3.2.0.")
	}
	if limit.LessThan(version) || version.PreRelease != "" {
		butane := map[string]string{"3.4.0": "fcos 1.5.0 or openshift 4.18.0", "3.5.0": "fcos 1.6.0 or openshift 4.22.0"}[maxSpec]
		if butane == "" {
			butane = "fcos 1.3.0 or openshift 4.13.0"
		}
		return report.Errorf(report.KindConfig, "%s uses Ignition spec %s, but this release supports only stable specs up to %s", what, version, maxSpec).
			WithRemedy("Use an older version: at most %s in a Butane file, or at most %s in a MachineConfig.", butane, maxSpec)
	}
	if err := validate(raw); err != nil {
		return report.Errorf(report.KindConfig, "%s is not a valid Ignition config: %w", what, err).WithRemedy("Fix the field that the error names.")
	}
	return nil
}

func specVersion(raw []byte) (semver.Version, error) {
	version, _, err := util.GetConfigVersion(raw)
	return version, err
}

// newerThanValidator reports whether a config uses a spec that the linked validator does not know. A future installer
// may write such configs, and its nodes will understand them.
func newerThanValidator(raw []byte) bool {
	version, err := specVersion(raw)
	return err == nil && semver.New(newestSpec).LessThan(version)
}

// validate runs Ignition's own validator.
func validate(raw []byte) error {
	_, result, err := config.Parse(raw)
	if err == nil {
		return nil
	}
	var reasons []string
	for _, entry := range result.Entries {
		if entry.Kind.IsFatal() {
			reasons = append(reasons, fmt.Sprintf("%s: %s", entry.Context, printable(withoutURLs(entry.Message))))
		}
	}
	if len(reasons) == 0 {
		return err
	}
	return errors.New(strings.Join(reasons, "; "))
}
