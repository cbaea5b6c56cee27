package doctor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/upikit/upikit/report"
)

// poolDir is the pool's directory or, until that is made, the nearest one above it.
func poolDir(s Subject) (string, error) {
	info, err := s.host()
	if err != nil {
		return "", errNoLibvirt
	}
	if info.PoolType != "dir" {
		return "", notApplicable("the pool is not a directory")
	}
	for dir := filepath.Clean(info.PoolDir); ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
			return dir, err
		}
	}
}

type spaceFacts struct {
	dir  string
	free int
	// usedByDomain is what the first disk of each running domain in the pool takes, by the domain's name.
	usedByDomain map[string]int
}

func gatherSpace(ctx context.Context, s Subject) (spaceFacts, error) {
	dir, err := poolDir(s)
	if err != nil {
		return spaceFacts{}, err
	}
	var system unix.Statfs_t
	if err := unix.Statfs(dir, &system); err != nil {
		return spaceFacts{}, &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	facts := spaceFacts{dir: dir, free: int(system.Bavail * uint64(system.Bsize) >> 20), usedByDomain: map[string]int{}}
	domains, err := runningDomains(ctx, s)
	for _, domain := range domains {
		var disk unix.Stat_t
		if len(domain.Disks) > 0 && filepath.Dir(domain.Disks[0]) == dir && unix.Stat(domain.Disks[0], &disk) == nil {
			facts.usedByDomain[domain.Name] = int(disk.Blocks * 512 >> 20)
		}
	}
	return facts, err
}

// estimatedDiskUse estimates what a node's thin disk holds after an install.
func estimatedDiskUse(node report.Node) int {
	use := map[report.Role]int{report.RoleBootstrap: 12, report.RoleMaster: 30, report.RoleWorker: 20}
	return min(node.DiskGiB, use[node.Role]) * gib
}

func judgeSpace(s Subject, f spaceFacts) verdict {
	// The slack also covers the base image.
	const slack = 4 * gib
	var fresh, growth int
	for _, node := range neededNodes(s.Record) {
		if _, booted := s.Record.Generation.Boots[node.Name]; !booted {
			fresh += estimatedDiskUse(node)
		}
	}
	for _, r := range append(slices.Clone(s.Others), s.Record) {
		for _, node := range neededNodes(r) {
			if filled, running := f.usedByDomain[r.Names().Domain(node.Name)]; running && r.Generation.NodesComplete.IsZero() {
				growth += max(estimatedDiskUse(node)-filled, 0)
			}
		}
	}
	need := fresh + growth + slack
	var v verdict
	switch {
	// A quarter would not hold the nodes' container images.
	case f.free < fresh/4:
		v = failed("%s has %s free, and the nodes will fill about %s", f.dir, formatGiB(f.free), formatGiB(need))
	case f.free < need:
		v = warned("%s has %s free, and the nodes may fill about %s; a full pool pauses them", f.dir, formatGiB(f.free), formatGiB(need))
	default:
		return passed("%s has %s free, and the nodes may fill about %s", f.dir, formatGiB(f.free), formatGiB(need))
	}
	return v.withRemedy("Free %s there, or use a larger disk: %s", formatGiB(need-f.free), otherPoolRemedy)
}

const otherPoolRemedy = "`sudo virsh -c qemu:///system pool-define-as okd dir --target DIRECTORY`, and `libvirt: {pool: okd}` in lab.yaml."
