package ui

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/text/plural"
	"github.com/upikit/upikit/report"
)

// optionalSettings returns a row for each setting of the cluster that most plans do not have.
func optionalSettings(plan report.Plan) [][]string {
	var rows [][]string
	names := slices.Concat(plan.Pools(), slices.Collect(maps.Keys(plan.PoolOverrides)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		text := name + ": " + plural.Count(len(plan.InPool(name)), "worker")
		if inFile, overridden := plan.PoolOverrides[name]; overridden {
			text += fmt.Sprintf(" (set by upikit node add or upikit node remove; overrides %d from lab.yaml)", inFile)
		}
		rows = append(rows, []string{"Pool", text})
	}
	for _, network := range plan.Networks {
		text := network.Name + ": no addresses"
		if network.Subnet.IsValid() {
			text = network.Name + ": " + network.Subnet.String()
		}
		if network.MTU != 0 {
			text += fmt.Sprintf(", MTU %d", network.MTU)
		}
		rows = append(rows, []string{"Network", text})
	}
	if plan.Lean {
		rows = append(rows, []string{"Profile", "lean"})
	}
	if len(plan.NTP) > 0 {
		rows = append(rows, []string{"NTP", strings.Join(plan.NTP, ", ")})
	}
	return rows
}

// printNodeSettings prints the nodes' own hostnames, labels, taints and optional hardware, if they have any.
func printNodeSettings(w io.Writer, nodes []report.Node) {
	rows := [][]string{{"NODE", "SETTING", "VALUE"}}
	for _, node := range nodes {
		name := node.Name
		for _, setting := range nodeSettings(node) {
			rows = append(rows, []string{name, setting.name, setting.value})
			name = ""
		}
	}
	if len(rows) > 1 {
		table(w, rows)
		fmt.Fprintln(w)
	}
}

// printDNSRecords prints the entries of dns.records with their full names, if there are any.
func printDNSRecords(w io.Writer, records []report.DNSRecord) {
	if len(records) == 0 {
		return
	}
	rows := [][]string{{"DNS RECORD", "VALUE"}}
	for _, record := range records {
		rows = append(rows, []string{record.Name, record.Value()})
	}
	table(w, rows)
	fmt.Fprintln(w)
}

type nodeSetting struct{ name, value string }

func nodeSettings(node report.Node) []nodeSetting {
	var settings []nodeSetting
	add := func(name, value string) { settings = append(settings, nodeSetting{name, value}) }
	if node.HasOwnHostname() {
		add("hostname", node.Hostname)
	}
	for _, key := range slices.Sorted(maps.Keys(node.Labels)) {
		add("label", key+"="+node.Labels[key])
	}
	for _, taint := range node.Taints {
		add("taint", taint.String())
	}
	if node.UEFI {
		add("firmware", "UEFI, Secure Boot off")
	}
	if node.TPM {
		add("TPM", "2.0, emulated")
	}
	for _, nic := range node.ExtraNICs {
		add("extra NIC", describeNIC(nic))
	}
	for _, address := range node.HostDevices {
		add("host device", address)
	}
	return settings
}

func describeNIC(nic report.NIC) string {
	kind := "network"
	if nic.Bridge != "" {
		kind = "bridge"
	}
	address := "no address"
	if nic.Address.IsValid() {
		address = nic.Address.String()
	}
	return fmt.Sprintf("%s %s, %s, %s", kind, cmp.Or(nic.Bridge, nic.Network), address, nic.MAC)
}
