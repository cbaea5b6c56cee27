package upgrade

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upikit/upikit/internal/kube/kubetest"
	"github.com/upikit/upikit/internal/testenv"
)

// These match the output that `oc adm upgrade status --details=all` gave for a recording.
var (
	ocOperators = regexp.MustCompile(`\((\d+) operators updated, (\d+) updating, (\d+) waiting\)`)
	ocNode      = regexp.MustCompile(`(?m)^(\S+) +(Degraded|Unavailable|Progressing|Excluded|Outdated|Completed) +(Draining|Updating|Rebooting|Paused|Pending|Updated) `)
	ocStall     = regexp.MustCompile(`Message: (?:Node|Cluster Operator) (\S+) is (?:degraded|unavailable).*\n.*\n +Level: +Error`)
)

// TestRecordedUpgrades replays the clusters in openshift/oc's pkg/cli/admin/upgrade/status/examples, and compares the
// result with oc's own output. Run it with -v to see the totals.
func TestRecordedUpgrades(t *testing.T) {
	dir := testenv.Optional(t, "UPIKIT_TEST_RECORDED_CLUSTERS")
	files, err := filepath.Glob(filepath.Join(dir, "*-cv.yaml"))
	if err != nil || len(files) == 0 {
		t.Fatalf("%s has no *-cv.yaml: %v", dir, err)
	}
	for _, file := range files {
		prefix := strings.TrimSuffix(file, "-cv.yaml")
		name := filepath.Base(prefix)
		t.Run(name, func(t *testing.T) {
			output, err := os.ReadFile(prefix + ".detailed-output")
			if err != nil {
				t.Fatal(err)
			}
			got := differencesFromOC(t, readRecording(t, prefix), string(output))
			if want := knownDifferences()[name]; !slices.Equal(got, want) {
				t.Errorf("the differences from oc are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		})
	}
}

// knownDifferences lists where upikit differs from oc on purpose.
func knownDifferences() map[string][]string {
	return map[string][]string{
		// oc leaves out 29 operators, which lack the annotations that the cluster version operator has added since.
		"4.15.0-ec2-b02-cos-not-annotated": {
			"operators done: 9, but oc says 3",
			"operators updating: 2, but oc says 0",
			"operators pending: 25, but oc says 4",
		},
		// The node has not been Ready for 22 minutes. oc reports it too, but as a warning.
		"4.16.0-ec2-control-plane-updated-pdb-prohibits-draining": {
			"stalled by build0-gstfj-ci-tests-worker-b-d9vz2: true, but oc says false",
		},
		// The workers are still changing to another architecture's build of the same version. oc compares only versions.
		"no-version-upgrading": {"done: false, but oc says true"},
		// The version does not change here either, and oc also compares the image of the machine config operator. oc does
		// not read the annotation with which a node announces its reboot.
		"to-multi-arch": {
			"operators done: 33, but oc says 32",
			"operators updating: 0, but oc says 1",
			"node ip-10-0-33-81.us-east-2.compute.internal: rebooting, but oc says updating",
		},
	}
}

func differencesFromOC(t *testing.T, c Cluster, output string) []string {
	t.Helper()
	var differences []string
	compare := func(what, ours, theirs string) {
		if ours != theirs {
			differences = append(differences, what+": "+ours+", but oc says "+theirs)
		}
	}
	updating := !strings.Contains(output, "The cluster is not updating")
	_, unfinished := c.Target()
	progress := c.Progress(c.accepted())
	compare("unfinished", strconv.FormatBool(unfinished), strconv.FormatBool(updating))
	compare("done", strconv.FormatBool(progress.Done), strconv.FormatBool(!updating))
	if counts := ocOperators.FindStringSubmatch(output); counts != nil {
		for i, phase := range []Phase{Done, Updating, Pending} {
			compare("operators "+string(phase), strconv.Itoa(len(namesIn(progress.Operators, phase))), counts[i+1])
		}
	}
	rows := ocNode.FindAllStringSubmatch(output, -1)
	for _, row := range rows {
		theirs := strings.Replace(strings.ToLower(row[3]), "updated", "done", 1)
		if row[2] == "Degraded" {
			theirs = "degraded"
		}
		compare("node "+row[1], string(phaseOf(progress.Nodes, row[1])), theirs)
	}
	var ours, theirs []string
	for _, stall := range c.Stalls(time.Time{}) {
		ours = append(ours, stall.Node+stall.Subject)
		t.Log("stall:", stall.Message)
	}
	for _, match := range ocStall.FindAllStringSubmatch(output, -1) {
		theirs = append(theirs, match[1])
	}
	for _, name := range slices.Concat(ours, theirs) {
		compare("stalled by "+name, strconv.FormatBool(slices.Contains(ours, name)), strconv.FormatBool(slices.Contains(theirs, name)))
	}
	t.Logf("oc lists %d nodes and %d errors; %s", len(rows), len(theirs), progress.Summary())
	return differences
}

func readRecording(t *testing.T, prefix string) Cluster {
	t.Helper()
	c := Cluster{
		Version:   kubetest.ReadRecorded[configv1.ClusterVersion](t, prefix+"-cv.yaml")[0],
		Operators: kubetest.ReadRecorded[configv1.ClusterOperator](t, prefix+"-co.yaml"),
		Pools:     kubetest.ReadRecorded[mcfgv1.MachineConfigPool](t, prefix+"-mcp.yaml"),
		Nodes:     kubetest.ReadRecorded[corev1.Node](t, prefix+"-node.yaml"),
		Configs:   kubetest.ReadRecorded[metav1.PartialObjectMetadata](t, prefix+"-mc.yaml"),
	}
	// The recordings have no time of their own, so oc takes the newest change of a condition.
	conditions := slices.Clone(c.Version.Status.Conditions)
	for _, operator := range c.Operators {
		conditions = append(conditions, operator.Status.Conditions...)
	}
	for _, found := range conditions {
		c.Now = later(c.Now, found.LastTransitionTime.Time)
	}
	return c
}
