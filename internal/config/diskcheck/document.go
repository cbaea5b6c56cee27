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
	// Storage and BootDevice list the disks of a Butane config.
	Storage    storage
	BootDevice struct {
		Mirror struct{ Devices []yaml.Node }
	} `yaml:"boot_device"`
	// Spec lists the disks of a MachineConfig.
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

// partition has each field twice, because Ignition and Butane use different key names.
type partition struct {
	Start       int `yaml:"startMiB"`
	Size        int `yaml:"sizeMiB"`
	ButaneStart int `yaml:"start_mib"`
	ButaneSize  int `yaml:"size_mib"`
}

// deviceUse is a device that a config needs, with the space that its partitions require.
type deviceUse struct {
	device yaml.Node
	minMiB int
}

// nodes returns the nodes that the document applies to.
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

func (d document) uses() []deviceUse {
	uses := slices.Concat(d.Storage.uses(), d.Spec.Config.Storage.uses())
	for _, device := range d.BootDevice.Mirror.Devices {
		uses = append(uses, deviceUse{device: device})
	}
	return uses
}

func (s storage) uses() []deviceUse {
	var uses []deviceUse
	for _, disk := range s.Disks {
		lastEnd := 0
		total := 0
		for _, p := range disk.Partitions {
			size := cmp.Or(p.Size, p.ButaneSize)
			lastEnd = max(lastEnd, cmp.Or(p.Start, p.ButaneStart)+size)
			total += size
		}
		uses = append(uses, deviceUse{device: disk.Device, minMiB: max(lastEnd, total)})
	}
	for _, volume := range slices.Concat(s.Filesystems, s.Luks) {
		uses = append(uses, deviceUse{device: volume.Device})
	}
	for _, array := range s.Raid {
		for _, device := range array.Devices {
			uses = append(uses, deviceUse{device: device})
		}
	}
	return uses
}
