package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
)

func (f *fieldErrors) unsupported(path string, value any) {
	*f = append(*f, fmt.Sprintf("%s: Unsupported value: %q", path, value))
}

func (f *fieldErrors) checkCapabilities(c *capabilities) {
	if c == nil {
		return
	}
	// The real installer refuses an empty baseline, although it documents a default.
	if _, known := configv1.ClusterVersionCapabilitySets[c.Baseline]; !known {
		f.unsupported("capabilities.baselineCapabilitySet", c.Baseline)
	}
	for i, name := range c.Additional {
		if !slices.Contains(configv1.KnownClusterVersionCapabilities, name) {
			f.unsupported(fmt.Sprintf("capabilities.additionalEnabledCapabilities[%d]", i), name)
		}
	}
	baseline := cmp.Or(c.Baseline, configv1.ClusterVersionCapabilitySetCurrent)
	enabled := slices.Concat(configv1.ClusterVersionCapabilitySets[baseline], c.Additional)
	if slices.Contains(enabled, "marketplace") && !slices.Contains(enabled, "OperatorLifecycleManager") {
		f.invalid("additionalEnabledCapabilities", c.Additional, "the marketplace capability requires the OperatorLifecycleManager capability")
	}
	if !slices.Contains(enabled, "Ingress") {
		f.invalid("capabilities", *c, "the Ingress capability is required")
	}
}

func (f *fieldErrors) checkFeatures(c *config) {
	// The real installer is meant to reject an unknown feature set like this, but version 4.19 crashes first.
	f.oneOf("featureSet", c.FeatureSet, "", "CustomNoUpgrade", "DevPreviewNoUpgrade", "TechPreviewNoUpgrade")
	if len(c.FeatureGates) > 0 && c.FeatureSet != "CustomNoUpgrade" {
		*f = append(*f, "featureGates: Forbidden: featureGates can only be used with the CustomNoUpgrade feature set")
	}
	for i, gate := range c.FeatureGates {
		_, state, _ := strings.Cut(gate, "=")
		if _, err := strconv.ParseBool(state); err != nil {
			f.invalid(fmt.Sprintf("featureGates[%d]", i), gate, "must match the format <feature-name>=<bool>")
		}
	}
}
