package diskcheck

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/upikit/upikit/report"
)

func TestFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "disks.bu")
	plan := report.Plan{Nodes: []report.Node{
		{Name: "control0", Role: report.RoleMaster, DiskGiB: 120, ExtraDisksGiB: []int{10}, Butane: []string{path}},
		{Name: "compute0", Role: report.RoleWorker, External: true},
		{Name: "compute1", Role: report.RoleWorker, DiskGiB: 100},
	}}
	const forWorkers = "metadata: {labels: {machineconfiguration.openshift.io/role: worker}}\n"
	for text, want := range map[string]string{
		"storage: {disks: [{device: /dev/vda, partitions: [{start_mib: 60000, size_mib: 50000}]}]}":                                                        "",
		"storage: {filesystems: [{device: /dev/vdb1}, {device: /dev/disk/by-partlabel/var}]}":                                                              "",
		"storage: {disks: [{device: /dev/nvme0n1}]}":                                                                                                       "1:28: warning [disk-device]: the config uses /dev/nvme0n1, but control0 has only a 120 GiB /dev/vda and a 10 GiB /dev/vdb",
		"storage: {raid: [{devices: [/dev/vdb, /dev/vdc]}]}":                                                                                               "uses /dev/vdc",
		"storage: {luks: [{device: /dev/sdb2}]}":                                                                                                           "uses /dev/sdb2",
		"boot_device: {mirror: {devices: [/dev/vda, /dev/xvdb]}}":                                                                                          "uses /dev/xvdb",
		"storage: {disks: [{device: /dev/vdb, partitions: [{size_mib: 6000}, {size_mib: 6000}]}]}":                                                         "need more than 12000 MiB, but on control0 that disk has only 10 GiB",
		"spec: other\n---\n" + forWorkers + "spec: {config: {storage: {disks: [{device: /dev/vdb}]}}}":                                                     "compute1 has only a 100 GiB /dev/vda",
		"items:\n- " + forWorkers + "  spec: {config: {storage: {disks: [{device: /dev/disk/by-id/coreos-boot-disk, partitions: [{startMiB: 110000}]}]}}}": "on compute1 that disk has only 100 GiB",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		findings := File(path, plan)
		switch {
		case want == "" && len(findings) > 0:
			t.Errorf("%s: %v", text, findings)
		case want != "" && (len(findings) != 1 || !strings.Contains(findings[0].String(), want)):
			t.Errorf("%s: got %v, want %q", text, findings, want)
		}
	}
}
