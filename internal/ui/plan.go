package ui

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/upikit/upikit/internal/text/plural"
	"github.com/upikit/upikit/report"
)

// Shape describes a plan in a few words: the cluster's name, its domain and its node counts.
func Shape(plan report.Plan) string {
	return fmt.Sprintf("cluster %s with %s and %s", nameAndDomain(plan.Cluster, plan.Domain),
		plural.Count(len(plan.WithRole(report.RoleMaster)), "control plane node"), plural.Count(len(plan.WithRole(report.RoleWorker)), "worker"))
}

// workerCount shows the number of workers and where it comes from. It explains the default, which seems to contradict
// the `replicas: 0` that is usual in an install-config for UPI.
func workerCount(plan report.Plan) string {
	count := len(plan.InPool(""))
	source := plan.WorkersSource
	if source == "default" && count > 0 {
		source = "the default when compute.replicas is 0; to change it, set workers.count in lab.yaml"
	}
	return fmt.Sprintf("%d (%s)", count, source)
}

// Preview prints a plan and what `up` would do for it.
func Preview(w io.Writer, p report.Preview) {
	table(w, slices.Concat([][]string{
		{"Cluster", nameAndDomain(p.Cluster, p.Domain)},
		{"Release", p.Release},
		{"Subnet", fmt.Sprintf("%s (%s)", p.Subnet, p.SubnetSource)},
		{"Services", fmt.Sprintf("%s (api, api-int, *.apps)", p.Services)},
		{"Workers", workerCount(p.Plan)},
	}, optionalSettings(p.Plan), [][]string{
		{"Memory", size(int64(p.PeakMemoryMiB())<<20) + " for the VMs at peak"},
	}))
	fmt.Fprintln(w)
	rows := [][]string{{"NODE", "ROLE", "ADDRESS", "MAC", "CPUS", "MEMORY", "DISKS", "BOOT"}}
	if len(p.Hosts) > 0 {
		rows[0] = append(rows[0], "HOST")
	}
	for _, node := range p.Nodes {
		if node.External {
			rows = append(rows, []string{node.Name, string(node.Role), node.Address.String(), cmp.Or(node.MAC, "-"), "-", "-", node.Device, node.Boot + ", external"})
			continue
		}
		var disks []string
		for _, gib := range append([]int{node.DiskGiB}, node.ExtraDisksGiB...) {
			disks = append(disks, size(int64(gib)<<30))
		}
		rows = append(rows, []string{
			node.Name, string(node.Role), node.Address.String(), node.MAC,
			strconv.Itoa(node.CPUs), size(int64(node.MemoryMiB) << 20), strings.Join(disks, " + "), node.Boot,
		})
		if last := len(rows) - 1; len(p.Hosts) > 0 {
			rows[last] = append(rows[last], p.HostName(node.Host))
		}
	}
	table(w, rows)
	fmt.Fprintln(w)
	printNodeSettings(w, p.Nodes)
	printDNSRecords(w, p.DNSRecords)
	rows = [][]string{{"STEP", "STATE", "DETAILS"}}
	for _, step := range p.Steps {
		// The reasons in Unobserved are printed once below the table, not for each step.
		reasons := slices.DeleteFunc(slices.Clone(step.Reasons), func(reason string) bool {
			return slices.ContainsFunc(p.Unobserved, func(entry string) bool { return strings.HasSuffix(entry, ": "+reason) })
		})
		first := ""
		if len(reasons) > 0 {
			first = reasons[0]
			reasons = reasons[1:]
		}
		rows = append(rows, []string{step.ID, string(step.State), first})
		for _, reason := range reasons {
			rows = append(rows, []string{"", "", reason})
		}
	}
	table(w, rows)
	if slices.ContainsFunc(p.Steps, func(step report.Step) bool { return step.State == report.StepDrifted }) {
		fmt.Fprintln(w)
		Advice(w, "A drifted step was done before, but something has changed since then. Run `upikit up` to do it again.")
	}
	if len(p.Unobserved)+len(p.Findings) > 0 {
		fmt.Fprintln(w)
	}
	printUnchecked(w, p.Unobserved)
	Findings(w, p.Findings)
}
