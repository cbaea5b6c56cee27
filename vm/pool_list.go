package vm

import (
	"context"
	"slices"

	"github.com/digitalocean/go-libvirt"
)

// Pools names the directory pools that are running, in order.
func (h *Hypervisor) Pools(ctx context.Context) ([]string, error) {
	return call(ctx, h, "list pools", func(s *session) ([]string, error) {
		handles, _, err := s.ConnectListAllStoragePools(1, libvirt.ConnectListStoragePoolsActive|libvirt.ConnectListStoragePoolsDir)
		var names []string
		for _, handle := range handles {
			names = append(names, handle.Name)
		}
		slices.Sort(names)
		return names, err
	})
}
