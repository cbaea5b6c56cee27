package cluster

import (
	"os"
	"strings"
	"testing"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// Earlier versions of upikit accepted each of these files, and installed the cluster on 192.168.100.0/24.
func TestFileOfAnInstalledClusterKeepsWorking(t *testing.T) {
	const start = "apiVersion: v1\nmetadata: {name: okd}\nbaseDomain: lab.internal\nplatform: {none: {}}\n"
	for more, warning := range map[string]string{
		"networking: {machineCIDR: 192.168.55.0/24}":                  "the cluster was installed on 192.168.100.0/24",
		"networking: {type: OpenShiftSDN}":                            "can no longer be installed",
		"networking: {type: Calico, clusterNetworks: 192.168.0.0/16}": "is not part of the release",
		"arbiter: {replicas: 1}":                                      "does not create an arbiter node",
	} {
		t.Run(more, func(t *testing.T) {
			o, record := recordedLab(t)
			file := record.Sources.InstallConfig
			must(t, os.WriteFile(file, []byte(start+more), 0o600))
			record.Generation.Inputs.File = fileDigest(file)
			planFor := func(record state.Record) (report.Plan, []report.Finding, error) {
				in, err := o.read(record)
				must(t, err)
				return o.plan(in, record, nil)
			}

			built, warnings, err := planFor(record)
			must(t, err)
			if built.Subnet != record.Plan.Subnet || len(warnings) != 1 || !strings.Contains(warnings[0].Message, warning) {
				t.Errorf("got the subnet %s and %v", built.Subnet, warnings)
			}

			if _, _, err := planFor(record.Renewed()); err == nil {
				t.Error("a rebuild accepted the file")
			}

			must(t, os.WriteFile(file, []byte(start+more+"\nfips: false"), 0o600))
			if _, _, err := planFor(record); err == nil {
				t.Error("the file was accepted after an edit")
			}
		})
	}
}
