package vm

import (
	"context"
	"encoding/xml"
	"fmt"
)

// HostInfo describes the daemon, and where a pool keeps its files.
type HostInfo struct {
	// Version is the libvirt version: major × 1,000,000 + minor × 1,000 + patch.
	Version int
	// Socket is the address of the socket that is connected.
	Socket string
	// QEMUUser and QEMUGroup are the ids that guests run with, or -1 if libvirt does not report them.
	QEMUUser, QEMUGroup int
	MemoryMiB           int
	// PoolType and PoolDir describe the pool. For a missing pool, they are the values that EnsurePool would use.
	PoolType, PoolDir string
	// PoolFreeBytes is 0 for a pool that is not running.
	PoolFreeBytes int64
}

// Host describes the daemon and a pool, without starting the pool. It fails unless the QEMU, network and storage
// drivers all respond.
func (h *Hypervisor) Host(ctx context.Context, pool string) (HostInfo, error) {
	return call(ctx, h, "get host information from libvirt", func(s *session) (HostInfo, error) {
		version, err := s.ConnectGetLibVersion()
		if err != nil {
			return HostInfo{}, err
		}
		if _, err := s.ConnectNumOfNetworks(); err != nil {
			return HostInfo{}, err
		}
		_, def, err := s.findPool(pool)
		if err != nil {
			return HostInfo{}, err
		}
		info := HostInfo{Version: int(version), Socket: s.conn.RemoteAddr().String(), PoolType: "dir", PoolDir: PoolDir(pool)}
		if def != nil {
			info.PoolType = def.Type
			if def.Target != nil {
				info.PoolDir = def.Target.Path
			}
			if def.Available != nil {
				info.PoolFreeBytes = int64(def.Available.Value)
			}
		}
		_, memoryKiB, _, _, _, _, _, _, err := s.NodeGetInfo()
		if err != nil {
			return HostInfo{}, err
		}
		info.MemoryMiB = int(memoryKiB >> 10)
		capabilities, err := s.ConnectGetCapabilities()
		info.QEMUUser, info.QEMUGroup = qemuIdentity(capabilities)
		return info, err
	})
}

// Architecture returns the hypervisor's CPU architecture as libvirt names it, such as x86_64 or aarch64. A [Domain] is
// always x86_64.
func (h *Hypervisor) Architecture(ctx context.Context) (string, error) {
	return call(ctx, h, "get host information from libvirt", func(s *session) (string, error) {
		model, _, _, _, _, _, _, _, err := s.NodeGetInfo()
		var name []byte
		for _, c := range model {
			if c == 0 {
				break
			}
			name = append(name, byte(c))
		}
		return string(name), err
	})
}

// qemuIdentity reads the label of the DAC security model, which has the form +107:+107.
func qemuIdentity(capabilities string) (uid, gid int) {
	var parsed struct {
		Models []struct {
			Name  string `xml:"model"`
			Label string `xml:"baselabel"`
		} `xml:"host>secmodel"`
	}
	if xml.Unmarshal([]byte(capabilities), &parsed) == nil {
		for _, model := range parsed.Models {
			if _, err := fmt.Sscanf(model.Label, "+%d:+%d", &uid, &gid); err == nil && model.Name == "dac" {
				return uid, gid
			}
		}
	}
	return -1, -1
}
