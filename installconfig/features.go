package installconfig

import (
	"regexp"
	"strconv"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/warning"
)

func (r reader) readFeatures(set, gates yamldoc.Value) {
	name, readable := readFeatureSet(set)
	delete(r.fields, "featureSet")
	if name != configv1.Default {
		r.fields["featureSet"] = string(name)
	}

	items := gates.Items()
	if len(items) == 0 {
		return
	}
	if readable && name != configv1.CustomNoUpgrade {
		gates.Errorf("Set `featureSet: CustomNoUpgrade`, or remove featureGates.", "featureGates can only be used with the feature set CustomNoUpgrade")
	}
	var repaired []string
	for _, item := range items {
		repaired = append(repaired, readFeatureGate(item))
	}
	r.fields["featureGates"] = repaired
}

// readFeatureSet returns the feature set. It reports false after an error.
func readFeatureSet(v yamldoc.Value) (configv1.FeatureSet, bool) {
	written, ok := v.Text()
	switch {
	case !ok:
		return configv1.Default, !v.Present()
	case strings.EqualFold(written, "Default"):
		v.Warnf(warning.IgnoredInput, "Remove the key.", "this key is ignored: the installer uses the default feature set when it is not set")
		return configv1.Default, true
	case strings.EqualFold(written, "LatencySensitive"):
		v.Errorf("Remove the key.", "the feature set LatencySensitive no longer exists")
		return configv1.Default, false
	}
	known := []configv1.FeatureSet{configv1.TechPreviewNoUpgrade, configv1.DevPreviewNoUpgrade, configv1.CustomNoUpgrade, configv1.OKD}
	return knownOrNewer(v, "feature set", written, known), true
}

// readFeatureGate checks only the form of a gate. Each release has its own names, and the installer accepts any name.
func readFeatureGate(v yamldoc.Value) string {
	const remedy = "Write each gate as Name=true or Name=false."
	if v.IsMap() {
		v.Errorf(remedy, "a feature gate must be written with =, not with a colon")
		return ""
	}
	written, ok := v.Text()
	if !ok {
		return ""
	}
	name, state, _ := strings.Cut(written, "=")
	name = strings.TrimSpace(name)
	state = strings.TrimSpace(state)
	_, err := strconv.ParseBool(state)
	if err != nil || !regexp.MustCompile(`^[\w.-]+$`).MatchString(name) {
		v.Errorf(remedy, "%s is not a feature gate that is set to true or false", yamldoc.Quote(written))
		return ""
	}
	gate := name + "=" + state
	v.Repaired(written, gate)
	return gate
}
