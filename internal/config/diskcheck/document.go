package diskcheck

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/upikit/upikit/report"
)

// document is a Butane config, a MachineConfig, or a list of objects.
type document struct {
	Metadata struct{ Labels map[string]string }
	// Storage and BootDevice are where a Butane config names disks.
	Storage    storage
	BootDevice struct {
		Mirror struct{ Devices []yaml.Node }
	} `yaml:"boot_device"`
	// Spec is where a MachineConfig names them.
	Spec struct {
		Config struct{ Storage storage }
	}
	Items []document
}

type storage struct {
	Disks []struct {
		Device     yaml.Node
		Partitions []partition
	}
	Filesystems, Luks []struct{ Device yaml.Node }
	Raid              []struct{ Devices []yaml.Node }
}

// partition has each number under its name in Ignition and its name in Butane.
type partition struct {
	Start       int `yaml:"startMiB"`
	Size        int `yaml:"sizeMiB"`
	ButaneStart int `yaml:"start_mib"`
	ButaneSize  int `yaml:"size_mib"`
}

// use is a device that a config needs, with the space that its partitions take.
type use struct {
	device yaml.Node
	minMiB int
}

// nodes returns the nodes that get the document.
func (d document) nodes(path string, plan report.Plan) []report.Node {
	role := report.Role(d.Metadata.Labels["machineconfiguration.openshift.io/role"])
	var nodes []report.Node
	for _, node := range plan.Nodes {
		if node.Role == role || slices.Contains(node.Butane, path) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (d document) uses() []use {
	uses := slices.Concat(d.Storage.uses(), d.Spec.Config.Storage.uses())
	for _, device := range d.BootDevice.Mirror.Devices {
		uses = append(uses, use{device: device})
	}
	return uses
}

func (s storage) uses() []use {
	var uses []use
	for _, disk := range s.Disks {
		lastEnd := 0
		total := 0
		for _, p := range disk.Partitions {
			size := cmp.Or(p.Size, p.ButaneSize)
			lastEnd = max(lastEnd, cmp.Or(p.Start, p.ButaneStart)+size)
			total += size
		}
		uses = append(uses, use{device: disk.Device, minMiB: max(lastEnd, total)})
	}
	for _, volume := range slices.Concat(s.Filesystems, s.Luks) {
		uses = append(uses, use{device: volume.Device})
	}
	for _, array := range s.Raid {
		for _, device := range array.Devices {
			uses = append(uses, use{device: device})
		}
	}
	return uses
}
