package main

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"
)

// update is an entry of the ClusterVersion's history.
type update struct {
	State         string     `json:"state"`
	Version       string     `json:"version"`
	Image         string     `json:"image"`
	Verified      bool       `json:"verified"`
	Started       time.Time  `json:"startedTime"`
	Completed     *time.Time `json:"completionTime"`
	AcceptedRisks string     `json:"acceptedRisks,omitempty"`
}

// reportInstall writes the ClusterVersion's status when that many of the operators are done.
func (o operators) reportInstall(started time.Time, done, total int) {
	name := o.cluster.version
	entry := update{State: "Partial", Version: name, Image: o.cluster.releaseImage, Started: started}
	progress := fmt.Sprintf("Working towards %s: %d of %d done (%d%% complete)", name, done, total, 100*done/total)
	conditions := []condition{newCondition("Available", false, ""), newCondition("Failing", false, ""), newCondition("Progressing", true, progress)}
	if done == total {
		entry.State = "Completed"
		entry.Completed = new(now())
		conditions = reconciled(name, nil)
	}
	o.log.until("the ClusterVersion", func() error {
		return o.admin.setStatus(versionPath, status{
			Observed:         1,
			VersionHash:      "rig",
			AvailableUpdates: []version{},
			Desired:          version{Version: name, Image: o.cluster.releaseImage},
			Capabilities:     o.cluster.capabilities,
			History:          []update{entry},
			Conditions:       conditions,
		})
	})
}

// reconciled returns an installed ClusterVersion's conditions. As in a real cluster, one degraded operator makes it fail.
func reconciled(name string, degraded []string) []condition {
	failing := newCondition("Failing", false, "")
	progressing := newCondition("Progressing", false, "Cluster version is "+name)
	if len(degraded) > 0 {
		names := strings.Join(degraded, ", ")
		failing = newCondition("Failing", true, "Cluster operator "+names+" is degraded")
		failing.Reason = "ClusterOperatorDegraded"
		progressing.Message = "Error while reconciling " + name + ": the cluster operator " + names + " is degraded"
	}
	return []condition{newCondition("Available", true, "Done applying "+name), failing, progressing}
}

// reportDegraded keeps the ClusterVersion's Failing condition in line with the operators.
func (o operators) reportDegraded(current object, all []object) error {
	degraded := degradedNames(all)
	if current.hasCondition("Failing") == (len(degraded) > 0) && current.Status.Observed == current.Metadata.Generation {
		return nil
	}
	current.Status.Observed = current.Metadata.Generation
	current.Status.Conditions = reconciled(current.Status.Desired.Version, degraded)
	return o.admin.setStatus(versionPath, current.Status)
}

func degradedNames(all []object) []string {
	var names []string
	for _, operator := range all {
		if operator.hasCondition("Degraded") {
			names = append(names, operator.Metadata.Name)
		}
	}
	return names
}

// restoreOverrides removes the overrides that the installer added to the ClusterVersion for the time of the bootstrap.
func restoreOverrides(log unit, admin *api) {
	patch, err := os.ReadFile(bootstrapAssets + "/original_cvo_overrides.patch")
	if err != nil {
		log.printf("%v", err)
		return
	}
	log.until("the ClusterVersion", func() error {
		_, err := admin.call(http.MethodPatch, versionPath, patch)
		return err
	})
}
