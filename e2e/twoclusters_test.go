package e2e

import (
	"testing"

	"github.com/upikit/upikit/report"
)

// TestFullTwoClusters starts two installs at the same moment, on cold caches.
func TestFullTwoClusters(t *testing.T) {
	if !inRig(t) {
		return
	}
	useSingleNode(t)
	shell(t, `mkdir other; cp lab.yaml other; sed 's/name: openshift/name: other/' install-config.yaml >other/install-config.yaml
		upikit up --timeout 25m 2>first.log & first=$!
		upikit up --timeout 25m -f other/install-config.yaml 2>second.log || { cat second.log; exit 1; }
		wait $first || { cat first.log; exit 1; }`)
	clusters := decode[[]report.Cluster](t, run(t, "upikit", "list", "-o", "json"))
	if len(clusters) != 2 || clusters[0].Subnet.Overlaps(clusters[1].Subnet) {
		t.Errorf("the clusters are %+v", clusters)
	}
	if bases := shell(t, `ls /var/lib/libvirt/images | grep -c upikit-base`); bases != "1" {
		t.Errorf("there are %s base volumes, want one for both", bases)
	}
	contains(t, run(t, "upikit", "oc", "--cluster", "other", "--", "get", "nodes"), "control0.other.local")
	run(t, "upikit", "destroy", "--yes", "--cluster", "other")
	checkReady(t, "control0")
	contains(t, run(t, "getent", "hosts", "api.openshift.local"), clusters[0].Services.String())
	run(t, "upikit", "destroy", "--yes")
	checkNothingLeft(t)
}
