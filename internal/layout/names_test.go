package layout

import (
	"math/rand/v2"
	"testing"
)

func TestParseVolumeReadsWhatNamesWrites(t *testing.T) {
	names := Names{Cluster: "okd.lab", ID: "0a1b2c3d"}
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		node := []string{"bootstrap", "control0", "compute10", "worker-rt0", "k8s-gpu12"}[random.IntN(5)]
		want := Volume{Node: node, IsDisk: true, Disk: random.IntN(17), Layer: random.IntN(3) * random.IntN(5000)}
		layer := Layer(names.Disk(node, want.Disk), want.Layer)
		for name, want := range map[string]Volume{
			layer:                                   want,
			names.MergeMarker(node, layer, "upper"): {Node: node, IsMarker: true},
			names.NVRAM(node):                       {Node: node},
			FirmwareCopy(names.TPM(node), want.Layer): {Node: node, Layer: want.Layer},
			names.Memory(node, want.Layer):            {Node: node, Layer: want.Layer, IsMemory: true},
			names.Config(node):                        {Node: node},
			names.Initramfs(node):                     {Node: node},
		} {
			if got, ok := names.ParseVolume(name); !ok || got != want {
				t.Fatalf("%s is parsed as %+v, %t; want %+v", name, got, ok, want)
			}
		}
	}
	for _, other := range []string{
		"infra0-clone1.qcow2", "infra0-clone-1.qcow2", "compute0-backup2.qcow2",
		"control0-clone.qcow2", "control0.layer1-clone.qcow2", "control0.qcow2.bak", "control0.1703845", "base.qcow2",
	} {
		if got, ok := names.ParseVolume(names.VolumePrefix() + other); ok {
			t.Errorf("%s is wrongly parsed as %+v", other, got)
		}
	}
}
