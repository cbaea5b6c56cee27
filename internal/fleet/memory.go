package fleet

import (
	"context"

	"github.com/upikit/upikit/vm"
)

// FreeMemory is a host's MiB, less those promised to the running machines of anyone but the cluster with that id.
func FreeMemory(ctx context.Context, hypervisor *vm.Hypervisor, pool, id string) (int, error) {
	info, err := hypervisor.Host(ctx, pool)
	if err != nil {
		return 0, err
	}
	domains, err := hypervisor.Domains(ctx)
	for _, domain := range domains {
		if domain.State != "off" && domain.Owner.ID != id {
			info.MemoryMiB -= domain.MemoryMiB
		}
	}
	return info.MemoryMiB, err
}
