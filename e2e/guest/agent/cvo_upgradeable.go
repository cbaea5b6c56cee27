package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	configNamespace  = "openshift-config"
	managedNamespace = "openshift-config-managed"
)

// createGates creates the ConfigMaps for the gates and their acknowledgements. Of the rig's releases, only 4.19 has a
// gate. As in a real cluster, it stays in the ConfigMap after an upgrade.
func createGates(admin *api, installed string) error {
	gates := object{Metadata: metadata{Name: "admin-gates"}}
	if strings.HasPrefix(installed, "4.19.") {
		gates.Data = map[string]string{
			"ack-4.19-admissionregistration-v1beta1-api-removals-in-4.20": "Version 4.20 removes admissionregistration.k8s.io/v1beta1. Change its clients to v1 before the upgrade.",
		}
	}
	return errors.Join(
		admin.create(configMapsPath(managedNamespace), gates),
		admin.create(configMapsPath(configNamespace), object{Metadata: metadata{Name: "admin-acks"}}),
	)
}

// upgradeable returns the ClusterVersion's conditions whose types begin with Upgradeable. There are none if nothing
// stands in the way of an upgrade.
func (v versionOperator) upgradeable(current object, spec versionSpec) ([]condition, error) {
	var reasons []condition
	add := func(kind, reason, message string) {
		reasons = append(reasons, newCondition("Upgradeable"+kind, kind == "UpgradeInProgress", message).because(reason))
	}
	if slices.ContainsFunc(spec.Overrides, func(o struct{ Unmanaged bool }) bool { return o.Unmanaged }) {
		add("ClusterVersionOverrides", overridesReason, "Disabling ownership via cluster version overrides prevents upgrades. Please remove overrides before continuing.")
	}
	gates, err := v.openGates(completedVersion(current.Status.History))
	if err != nil {
		return nil, err
	}
	if len(gates) > 0 {
		add("AdminAckRequired", "AdminAckRequired", strings.Join(gates, " "))
	}
	var objections []string
	var objection condition
	for _, operator := range v.all {
		if c := operator.condition("Upgradeable"); c.Status == "False" {
			objection = c
			objections = append(objections, fmt.Sprintf("Cluster operator %s should not be upgraded between minor versions: %s", operator.Metadata.Name, c.Message))
		}
	}
	if len(objections) == 1 {
		add("ClusterOperators", objection.Reason, objections[0])
	} else if len(objections) > 1 {
		add("ClusterOperators", "ClusterOperatorsNotUpgradeable", "Multiple cluster operators should not be upgraded between minor versions:\n* "+strings.Join(objections, "\n* "))
	}
	if current.hasCondition("Progressing") {
		add("UpgradeInProgress", "UpdateInProgress", "An update is already in progress and the details are in the Progressing condition")
	}
	return combineReasons(reasons), nil
}

// combineReasons turns a single reason into the Upgradeable condition. It keeps several reasons, and adds a summary.
func combineReasons(reasons []condition) []condition {
	switch len(reasons) {
	case 0:
		return nil
	case 1:
		return []condition{newCondition("Upgradeable", false, reasons[0].Message).because(reasons[0].Reason)}
	}
	var names, messages []string
	for _, c := range reasons {
		names = append(names, c.Reason)
		messages = append(messages, c.Message)
	}
	summary := fmt.Sprintf("Cluster should not be upgraded between minor versions for multiple reasons: %s\n* %s", strings.Join(names, ","), strings.Join(messages, "\n* "))
	return append(reasons, newCondition("Upgradeable", false, summary).because("MultipleReasons"))
}

// openGates returns the texts of the gates that apply to the running release, and that nobody has acknowledged.
func (v versionOperator) openGates(running string) ([]string, error) {
	gates, err := get[object](v.admin, configMapsPath(managedNamespace)+"/admin-gates")
	if err != nil || len(gates.Data) == 0 {
		return nil, err
	}
	acks, err := get[object](v.admin, configMapsPath(configNamespace)+"/admin-acks")
	var open []string
	for name, text := range gates.Data {
		series, _, _ := strings.Cut(strings.TrimPrefix(name, "ack-"), "-")
		if strings.HasPrefix(running, series+".") && acks.Data[name] != "true" {
			open = append(open, text)
		}
	}
	slices.Sort(open)
	return open, err
}
