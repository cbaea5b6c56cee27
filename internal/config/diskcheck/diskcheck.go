// Package diskcheck compares the disks that a Butane file or a MachineConfig sets up with the disks that the nodes have.
// A node waits for a missing disk at its first boot, and then stops in an emergency shell.
package diskcheck

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/upikit/upikit/internal/text/textfile"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// File checks a manifest or a Butane file against the nodes that it applies to: those that have its role, and those
// that list it. It returns warnings and not errors, because a user can attach disks with virsh. It returns nothing for
// a file that cannot be read or parsed, because another check reports that.
func File(path string, plan report.Plan) []report.Finding {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	text, _ := textfile.Decode(data)
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var findings []report.Finding
	for {
		var d document
		// Another kind of object may use the same keys for other things, and must not end the search.
		err := decoder.Decode(&d)
		if err != nil && !errors.As(err, new(*yaml.TypeError)) {
			return findings
		}
		for _, item := range append(d.Items, d) {
			findings = append(findings, check(path, item.uses(), item.nodes(path, plan))...)
		}
	}
}

// check returns one warning for each use of a device, about the first node on which it fails.
func check(path string, uses []deviceUse, nodes []report.Node) []report.Finding {
	var findings []report.Finding
	for _, u := range uses {
		for _, node := range nodes {
			if message, remedy := u.problemOn(node); message != "" {
				findings = append(findings, report.Finding{
					Severity: report.SeverityWarning, ID: string(warning.DiskDevice),
					File: path, Line: u.device.Line, Column: u.device.Column,
					Message: message, Remedy: remedy,
				})
				break
			}
		}
	}
	return findings
}

// kernelName matches the kernel's names for disks and their partitions. Other paths, such as labels, cannot be checked.
var kernelName = regexp.MustCompile(`^/dev/(?:(vd[a-z]+)\d*|(?:sd|hd|xvd)[a-z]+\d*|nvme\d+n\d+(?:p\d+)?|mmcblk\d+(?:p\d+)?)$`)

// problemOn describes why the device cannot be used on a node. The message is empty if the node has a suitable disk, or
// if that cannot be checked.
func (u deviceUse) problemOn(node report.Node) (message, remedy string) {
	device := u.device.Value
	if device == "/dev/disk/by-id/coreos-boot-disk" {
		device = diskName(0)
	}
	match := kernelName.FindStringSubmatch(device)
	if node.External || match == nil {
		return "", ""
	}
	var disks []string
	for i, sizeGiB := range slices.Concat([]int{node.DiskGiB}, node.ExtraDisksGiB) {
		disks = append(disks, fmt.Sprintf("a %d GiB %s", sizeGiB, diskName(i)))
		if diskName(i) != "/dev/"+match[1] {
			continue
		}
		// The partition table needs room too, so partitions cannot fill the whole disk.
		if u.minMiB < sizeGiB<<10 {
			return "", ""
		}
		message = fmt.Sprintf("the partitions on %s need more than %d MiB, but on %s that disk has only %d GiB, so the node's first boot will fail",
			device, u.minMiB, node.Name, sizeGiB)
		return message, "Make the partitions smaller, or increase `disk` or `extraDisks` in lab.yaml."
	}
	message = fmt.Sprintf("the config uses %s, but %s has only %s, so its first boot will fail", device, node.Name, strings.Join(disks, " and "))
	return message, "Use /dev/vda for the system disk. To add disks, set `nodes." + node.Name + ".extraDisks` in lab.yaml; the first one is /dev/vdb."
}

func diskName(index int) string { return fmt.Sprintf("/dev/vd%c", 'a'+index) }
