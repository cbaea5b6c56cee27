package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/version"
	"github.com/upikit/upikit/report"
)

// fact is a row of the report. Facts are selected one by one, so that the report contains no host name,
// address or path. A fact that cannot be read is left empty and does not fail the run.
type fact struct{ name, value string }

func (t *trial) hostFacts(ctx context.Context) []fact {
	build, _ := runJSON[version.Build](ctx, t.upikit, "version")
	checkup, _ := runJSON[report.Checkup](ctx, t.upikit, "doctor")
	plan, _ := runJSON[report.Preview](ctx, t.upikit, "plan")
	var libvirt string
	var notPassed []string
	for _, check := range checkup.Checks {
		libvirt = cmp.Or(libvirt, match(`libvirt (\d+\.\d+\.\d+)`, check.Summary))
		if check.Status != report.CheckOK && check.Status != report.CheckSkipped {
			notPassed = append(notPassed, fmt.Sprintf("%s (%s)", check.Name, check.Status))
		}
	}
	memoryKiB, _ := strconv.Atoi(match(`MemTotal:\s*(\d+)`, read("/proc/meminfo")))
	return []fact{
		{"Date", time.Now().UTC().Format(time.DateOnly)},
		{"Program", build.String()},
		{"Host system", match(`(?m)^PRETTY_NAME="?([^"\n]*)`, read("/etc/os-release"))},
		{"Host kernel", read("/proc/sys/kernel/osrelease")},
		{"Host size", fmt.Sprintf("%d threads of %s, %d GiB", runtime.NumCPU(), match(`model name\s*: (.*)`, read("/proc/cpuinfo")), memoryKiB>>20)},
		{"libvirt", libvirt},
		{"Host checks that did not pass", cmp.Or(strings.Join(notPassed, ", "), "none")},
		{"Nodes", describeNodes(plan.Plan)},
	}
}

func describeNodes(plan report.Plan) string {
	var roles []string
	for _, role := range []report.Role{report.RoleMaster, report.RoleWorker} {
		if nodes := plan.WithRole(role); len(nodes) > 0 {
			first := nodes[0]
			roles = append(roles, fmt.Sprintf("%d %s (first node: %d vCPUs, %d MiB, boot %s)", len(nodes), role, first.CPUs, first.MemoryMiB, first.Boot))
		}
	}
	return strings.Join(roles, "; ")
}

func (t *trial) clusterFacts(ctx context.Context) []fact {
	get := func(resource, path string) string {
		value, _ := t.oc(ctx, "get", resource, "--output", "jsonpath={.items[0].status."+path+"}")
		return value
	}
	return []fact{
		{"Cluster version", get("clusterversions", "desired.version")},
		{"Node system", get("nodes", "nodeInfo.osImage")},
		{"Node kernel", get("nodes", "nodeInfo.kernelVersion")},
		{"Kubelet", get("nodes", "nodeInfo.kubeletVersion")},
		{"Container runtime", get("nodes", "nodeInfo.containerRuntimeVersion")},
	}
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}

// match returns the pattern's first group, or "".
func match(pattern, text string) string {
	if groups := regexp.MustCompile(pattern).FindStringSubmatch(text); groups != nil {
		return groups[1]
	}
	return ""
}
