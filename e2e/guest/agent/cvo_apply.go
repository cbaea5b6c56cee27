package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// interruptedOperator is unavailable for a moment during each upgrade, so that Failing comes and goes.
	interruptedOperator = "authentication"
	// degradedPatience is how long an upgrade waits for a degraded operator before it fails. The real time is 40 minutes.
	degradedPatience = 30 * time.Second

	updatingMessage    = "Rolling out the new release"
	interruptedMessage = "OAuthServerDeploymentAvailable: no pod of the new release is available"
)

// runLevels returns the operators in the order in which a release updates them.
func runLevels() [][]string {
	return [][]string{
		{"etcd", "kube-apiserver"},
		{"kube-controller-manager", "kube-scheduler"},
		{interruptedOperator, "console", registryOperator, "ingress", "machine-approver", "openshift-apiserver"},
		{"dns", "network"},
		{machineConfigName},
	}
}

// apply moves the upgrade one step forward, and completes it in s if every operator is done. It returns the conditions
// Available, Failing and Progressing.
func (v versionOperator) apply(s *status) ([]condition, error) {
	target := s.Desired.Version
	if s.History[0].State == "Completed" {
		return reconciled(target, degradedNames(v.all)), nil
	}
	done := 0
	for _, names := range runLevels() {
		var unfinished []object
		for _, operator := range v.all {
			if !slices.Contains(names, operator.Metadata.Name) {
				continue
			}
			if operator.version() == target && operator.healthy() {
				done++
				continue
			}
			unfinished = append(unfinished, operator)
			if err := v.advance(operator, target); err != nil {
				return nil, err
			}
		}
		if len(unfinished) > 0 {
			available := newCondition("Available", true, "Done applying "+completedVersion(s.History))
			return append([]condition{available}, progress(target, unfinished, done, len(v.all))...), nil
		}
	}
	v.log.printf("Cluster version is %s", target)
	s.History[0].State = "Completed"
	s.History[0].Completed = new(now())
	return reconciled(target, nil), nil
}

// advance does what an operator does next after it has received the new release. It leaves an operator alone that is
// unhealthy for a reason of its own.
func (v versionOperator) advance(operator object, target string) error {
	name := operator.Metadata.Name
	if name == machineConfigName {
		return v.admin.patch(machineConfigDeploymentPath, machineConfigDeployment(target))
	}
	progressing := operator.condition("Progressing")
	switch {
	case progressing.Message == updatingMessage && name == interruptedOperator:
		v.set(name, unavailable, interruptedMessage)
	case progressing.Message == interruptedMessage && time.Since(operator.condition("Available").Since) < v.interruption:
	case progressing.Message == updatingMessage || progressing.Message == interruptedMessage:
		finished := v.status(settled, "")
		return reportOperator(v.admin, operator, finished.Conditions, target)
	case operator.healthy() && operator.version() != target:
		v.set(name, rolling, updatingMessage)
	}
	return nil
}

// reportOperator writes an operator's conditions and version, if they have changed.
func reportOperator(admin *api, operator object, conditions []condition, name string) error {
	if operator.version() == name && sameConditions(conditions, operator.Status.Conditions) {
		return nil
	}
	keepTimes(conditions, operator.Status.Conditions)
	next := status{Conditions: conditions, Versions: []version{{Name: "operator", Version: name}}}
	return patchStatus(admin, operatorsPath+"/"+operator.Metadata.Name, next)
}

// progress returns the conditions Failing and Progressing of an upgrade that waits for these operators.
func progress(target string, unfinished []object, done, total int) []condition {
	failed := func(reason, message, summary string) []condition {
		return []condition{
			newCondition("Failing", true, message).because(reason),
			newCondition("Progressing", true, "Unable to apply "+target+": "+summary).because(reason),
		}
	}
	waiting := func(reason, what string) []condition {
		message := fmt.Sprintf("Working towards %s: %d of %d done (%d%% complete), %s", target, done, total, 100*done/total, what)
		return []condition{newCondition("Failing", false, ""), newCondition("Progressing", true, message).because(reason)}
	}
	var names []string
	for _, operator := range unfinished {
		name := operator.Metadata.Name
		switch {
		case !operator.hasCondition("Available"):
			return failed("ClusterOperatorNotAvailable", "Cluster operator "+name+" is not available", "the cluster operator "+name+" is not available")
		case operator.hasCondition("Degraded") && time.Since(operator.condition("Degraded").Since) > degradedPatience:
			return failed("ClusterOperatorDegraded", "Cluster operator "+name+" is degraded", "wait has exceeded 40 minutes for these operators: "+name)
		case operator.hasCondition("Degraded"):
			return waiting("ClusterOperatorDegraded", "waiting up to 40 minutes on "+name)
		}
		names = append(names, name)
	}
	if len(names) > 1 {
		return waiting("ClusterOperatorsUpdating", "waiting on "+strings.Join(names, ", "))
	}
	return waiting("ClusterOperatorUpdating", "waiting on "+names[0])
}

// completedVersion returns the last release that the cluster completed.
func completedVersion(history []update) string {
	for _, entry := range history {
		if entry.State == "Completed" {
			return entry.Version
		}
	}
	return ""
}

// version returns the release that a ClusterOperator reports.
func (o object) version() string {
	for _, v := range o.Status.Versions {
		if v.Name == "operator" {
			return v.Version
		}
	}
	return ""
}

// healthy reports whether a ClusterOperator is available and not degraded.
func (o object) healthy() bool { return o.hasCondition("Available") && !o.hasCondition("Degraded") }
