package installconfig

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/upikit/upikit/internal/config/yamldoc"
)

func (r reader) readCapabilities(v yamldoc.Value) {
	if !v.Present() {
		return
	}
	fields := fieldsOf(v, "baselineCapabilitySet", "additionalEnabledCapabilities")
	baseline := readBaseline(fields.Get("baselineCapabilitySet"))
	additional := readCapabilityNames(fields.Get("additionalEnabledCapabilities"))

	repaired := fields.Data()
	repaired["baselineCapabilitySet"] = string(baseline)
	if !fields.Get("additionalEnabledCapabilities").Empty() {
		repaired["additionalEnabledCapabilities"] = additional
	}
	r.fields["capabilities"] = repaired

	enabled, known := configv1.ClusterVersionCapabilitySets[baseline]
	if !known {
		// A newer set has at least what the current one has.
		return
	}
	enabled = slices.Concat(enabled, additional)
	if !slices.Contains(enabled, configv1.ClusterVersionCapabilityIngress) {
		v.Errorf("Add Ingress to additionalEnabledCapabilities.",
			"the installer requires the Ingress capability, which the set %s does not include", baseline)
	}
	hasMarketplace := slices.Contains(enabled, configv1.ClusterVersionCapabilityMarketplace)
	if hasMarketplace && !slices.Contains(enabled, configv1.ClusterVersionCapabilityOperatorLifecycleManager) {
		v.Errorf("Add OperatorLifecycleManager to additionalEnabledCapabilities.",
			"the marketplace capability requires the OperatorLifecycleManager capability")
	}
}

// readBaseline returns vCurrent for an absent or invalid value. The installer
// documents that default, but rejects a capabilities section that leaves it out.
func readBaseline(v yamldoc.Value) configv1.ClusterVersionCapabilitySet {
	written, ok := v.Text()
	if !ok {
		return configv1.ClusterVersionCapabilitySetCurrent
	}
	name := written
	if written[0] >= '0' && written[0] <= '9' {
		name = "v" + written
	}
	known := slices.Sorted(maps.Keys(configv1.ClusterVersionCapabilitySets))
	if set, found := findFold(known, name); found {
		v.Repaired(written, string(set))
		return set
	}
	name = strings.ToLower(name)
	if !isLaterSet(name) {
		v.Errorf("Use vCurrent, None, or a versioned capability set such as v4.18.", "%s is not a capability set", yamldoc.Quote(written))
		return configv1.ClusterVersionCapabilitySetCurrent
	}
	warnUnknown(v, "capability set", name, "If the installer rejects it, use vCurrent.")
	return configv1.ClusterVersionCapabilitySet(name)
}

// isLaterSet reports whether a name such as v4.22 belongs to a release after 4.11, which introduced capability sets.
func isLaterSet(name string) bool {
	match := regexp.MustCompile(`^v(\d{1,3})\.(\d{1,3})$`).FindStringSubmatch(name)
	if match == nil {
		return false
	}
	major, _ := strconv.Atoi(match[1]) // The pattern matches only digits.
	minor, _ := strconv.Atoi(match[2])
	return major > 4 || (major == 4 && minor > 11)
}

func readCapabilityNames(v yamldoc.Value) []configv1.ClusterVersionCapability {
	var names []configv1.ClusterVersionCapability
	for _, item := range v.Items() {
		text, _ := item.Text()
		for _, written := range splitList(text) {
			names = append(names, knownOrNewer(item, "capability", written, configv1.KnownClusterVersionCapabilities))
		}
	}
	return names
}
