// Package machine creates, starts, stops and deletes a cluster's VMs, their disks and their network.
//
// The disks are the source of truth, and the state file is a record of them. Every change starts with an inventory,
// which compares the two. If libvirt has data that is not in the record, or is missing data that the record expects,
// the change is refused with a conflict.
package machine

import (
	"context"
	"io"

	"github.com/upikit/upikit/vm"
)

// Hypervisor is the set of libvirt operations that upikit uses. Package vm documents each method.
type Hypervisor interface {
	io.Closer
	Host(ctx context.Context, pool string) (vm.HostInfo, error)
	Architecture(ctx context.Context) (string, error)
	CheckKVM(ctx context.Context) error
	NetworkDriver
	StorageDriver
	DomainDriver
	TPMDriver
	MemoryDriver
	HardwareProbe
}

// NetworkDriver is the part of a Hypervisor that manages networks.
type NetworkDriver interface {
	Networks(ctx context.Context) ([]vm.NetworkInfo, error)
	NetworkXML(ctx context.Context, name string, owner vm.Owner) (string, error)
	ActiveLeases(ctx context.Context, network string) ([]vm.Lease, error)
	EnsureNetwork(ctx context.Context, network vm.Network) error
	DeleteNetwork(ctx context.Context, name string, owner vm.Owner) error
	UnpluggedDomains(ctx context.Context, network string, owner vm.Owner) ([]string, error)
	ReplugDomains(ctx context.Context, network string, owner vm.Owner) error
}

// StorageDriver is the part of a Hypervisor that manages pools and volumes.
type StorageDriver interface {
	Pools(ctx context.Context) ([]string, error)
	EnsurePool(ctx context.Context, name string) error
	Layers(ctx context.Context, pool, prefix string) ([]vm.Layer, error)
	Base(ctx context.Context, pool, name string) (path string, complete bool, err error)
	EnsureBase(ctx context.Context, pool, name string, image io.ReaderAt, size int64, progress func(done int64)) (path string, err error)
	EnsureVolume(ctx context.Context, pool string, volume vm.Volume) (path string, err error)
	PutFile(ctx context.Context, pool, name string, data io.ReaderAt, size int64) (path string, err error)
	Bootable(ctx context.Context, pool, name string) (bool, error)
	ReadFile(ctx context.Context, pool, name string) ([]byte, error)
	ReadSector(ctx context.Context, pool, name string, number uint32) ([512]byte, error)
	IsEmptyLayer(ctx context.Context, pool, name string) (bool, error)
	DeleteVolume(ctx context.Context, pool, name string) error
	Usage(ctx context.Context) (vm.Usage, error)
	UsersOf(ctx context.Context, paths []string) (map[string][]vm.User, error)
	PullLayers(ctx context.Context, domain string, owner vm.Owner, target, base string) error
	CommitLayers(ctx context.Context, domain string, owner vm.Owner, target, upper, lower string) error
	PullLayersOffline(ctx context.Context, domain string, disk vm.Disk, base string) error
}

// DomainDriver is the part of a Hypervisor that manages domains.
type DomainDriver interface {
	Domains(ctx context.Context) ([]vm.DomainInfo, error)
	FindDomain(ctx context.Context, name string, owner vm.Owner) (*vm.DomainInfo, error)
	InspectDomain(ctx context.Context, name string, owner vm.Owner) (vm.DomainDetails, error)
	DomainXML(ctx context.Context, name string, owner vm.Owner) (string, error)
	UpdateDomain(ctx context.Context, domain vm.Domain, oldDisks []string) error
	ResetDomain(ctx context.Context, name string, owner vm.Owner) error
	DeleteDomain(ctx context.Context, name string, owner vm.Owner) error
	StartDomain(ctx context.Context, name string, owner vm.Owner) error
	PauseDomain(ctx context.Context, name string, owner vm.Owner) error
	ResumeDomain(ctx context.Context, name string, owner vm.Owner) error
	SetLink(ctx context.Context, name string, owner vm.Owner, mac string, up bool) error
	RunOnce(ctx context.Context, domain vm.Domain) error
	Shutdown(ctx context.Context, name string, owner vm.Owner) error
	PowerOff(ctx context.Context, name string, owner vm.Owner) error
	Console(ctx context.Context, name string, owner vm.Owner, force bool, in io.Reader, out io.Writer) error
}

// TPMDriver is the part of a Hypervisor that manages the state of emulated TPMs.
type TPMDriver interface {
	HasTPMState(ctx context.Context, uuid string) (bool, error)
	ReadTPMState(ctx context.Context, uuid string) ([]byte, error)
	WriteTPMState(ctx context.Context, uuid string, data []byte) error
	DeleteTPMState(ctx context.Context, uuid, domain string) error
}

// MemoryDriver is the part of a Hypervisor that saves and loads the memory of domains.
type MemoryDriver interface {
	MemoryPlatform(ctx context.Context) (vm.MemoryPlatform, error)
	SaveMemory(ctx context.Context, name string, owner vm.Owner, pool, volume string) error
	LoadMemory(ctx context.Context, name string, owner vm.Owner, pool, volume string, disks []vm.Disk) error
	CheckMemory(ctx context.Context, pool, volume string) error
	AwaitMemory(ctx context.Context, name string, owner vm.Owner) error
}

// HardwareProbe is the part of a Hypervisor that describes the optional hardware that it can provide.
type HardwareProbe interface {
	FirmwareSupport(ctx context.Context, emulate bool) (vm.FirmwareSupport, error)
	PCIDevice(ctx context.Context, address string) (*vm.PCIDevice, error)
	InterfaceType(ctx context.Context, name string) (string, error)
}

// Dial opens a new connection to a hypervisor.
type Dial func(ctx context.Context, uri string) (Hypervisor, error)

// DialLibvirt connects to a real libvirt daemon. It implements [Dial].
func DialLibvirt(ctx context.Context, uri string) (Hypervisor, error) {
	hypervisor, err := vm.Connect(ctx, uri)
	if err != nil {
		return nil, err
	}
	return libvirtHost{
		hypervisor, vm.NewVolumeReader(hypervisor), vm.NewTPMStore(hypervisor), vm.NewMemoryStore(hypervisor), vm.NewHardwareProbe(hypervisor),
	}, nil
}

// libvirtHost combines the parts of package vm into a [Hypervisor].
type libvirtHost struct {
	*vm.Hypervisor
	vm.VolumeReader
	vm.TPMStore
	vm.MemoryStore
	vm.HardwareProbe
}
