// Package hypervisortest provides an in-memory hypervisor, and a contract test that checks that it behaves like real
// libvirt. Only tests import it.
package hypervisortest

import (
	"context"
	"sync"
	"time"

	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// PoolDir is the directory that is reported for the volumes of every pool.
const PoolDir = "/var/lib/libvirt/images"

// Memory is a [machine.Hypervisor] with one pool. Its disks are chains of layers that contain numbered blocks. Create
// one with New. It is safe for concurrent use.
type Memory struct {
	networkDriver
	storageDriver
	domainDriver
	hardwareDriver
	memoryDriver
	*host
}

// host is the state that the drivers share.
type host struct {
	// FreeBytes is the free space in the pool.
	FreeBytes int64
	// PCIDevices are the host's devices, and Interfaces maps its network interfaces to their types.
	PCIDevices []vm.PCIDevice
	Interfaces map[string]string
	// Platform is the host's CPU and QEMU.
	Platform vm.MemoryPlatform

	mu        sync.Mutex
	intercept func(name string, call func() error) error
	volumes   map[string]*volume
	domains   map[string]*domain
	networks  map[string]*vm.NetworkInfo
	tpms      map[string][]byte
	// dhcp says which networks have had a lease since they were started.
	dhcp     map[string]bool
	lastUUID int
	// clock is the latest modification time of a volume.
	clock       time.Time
	corruptions []string
}

// New returns an empty hypervisor.
func New() *Memory {
	h := &host{FreeBytes: 1 << 40, volumes: map[string]*volume{}, domains: map[string]*domain{}, networks: map[string]*vm.NetworkInfo{}}
	h.dhcp = map[string]bool{}
	h.tpms = map[string][]byte{}
	h.Platform = vm.MemoryPlatform{CPU: "EPYC-0a1b2c3d", QEMU: "7.2.0"}
	h.clock = time.Unix(0, 0).UTC()
	return &Memory{networkDriver{h}, storageDriver{h}, domainDriver{h}, hardwareDriver{h}, memoryDriver{h}, h}
}

// Intercept wraps each later call in wrap, which may return an error instead of running the call, or after running it.
// A nil wrap ends this. Intercept waits for the call in progress.
func (h *host) Intercept(wrap func(name string, call func() error) error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.intercept = wrap
}

// do runs one call under the lock.
func (h *host) do(ctx context.Context, name string, call func() error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	if h.intercept == nil {
		return call()
	}
	return h.intercept(name, call)
}

// query is like do, for a call that returns a result. The result is zero after an error.
func query[T any](ctx context.Context, h *host, name string, call func() (T, error)) (T, error) {
	var result T
	err := h.do(ctx, name, func() (err error) {
		result, err = call()
		return err
	})
	if err != nil {
		var none T
		return none, err
	}
	return result, nil
}

func failure(format string, args ...any) error {
	return report.Errorf(report.KindHost, format, args...)
}

// Close does nothing, so that one Memory can serve many commands.
func (*Memory) Close() error { return nil }

// CheckKVM always succeeds.
func (*Memory) CheckKVM(context.Context) error { return nil }

// Architecture always returns x86_64.
func (*Memory) Architecture(context.Context) (string, error) { return "x86_64", nil }

// Host describes a large host.
func (m *Memory) Host(ctx context.Context, _ string) (vm.HostInfo, error) {
	return query(ctx, m.host, "Host", func() (vm.HostInfo, error) {
		return vm.HostInfo{Version: 9_000_000, MemoryMiB: 1 << 20, PoolType: "dir", PoolDir: PoolDir, PoolFreeBytes: m.FreeBytes, QEMUUser: -1, QEMUGroup: -1}, nil
	})
}
