package hypervisortest

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/upikit/upikit/vm"
)

const memoryVolume = prefix + "compute1.memory"

// layer describes one of the cluster's volumes.
func (c *contract) layer(t *testing.T, file string) vm.Layer {
	t.Helper()
	layers, err := c.h.Layers(t.Context(), pool, path.Base(file))
	ok(t, err)
	if len(layers) != 1 {
		t.Fatalf("the volumes named %s are %v", file, layers)
	}
	return layers[0]
}

func (c *contract) isEmpty(t *testing.T, file string) bool {
	t.Helper()
	empty, err := c.h.IsEmptyLayer(t.Context(), pool, path.Base(file))
	ok(t, err)
	return empty
}

func (c *contract) find(t *testing.T, name string) *vm.DomainInfo {
	t.Helper()
	info, err := c.h.FindDomain(t.Context(), name, owner)
	ok(t, err)
	return info
}

// savedMemory saves a domain with UEFI and a TPM, and loads it on a new layer.
func (c *contract) savedMemory(t *testing.T) {
	ctx := t.Context()
	platform, err := c.h.MemoryPlatform(ctx)
	ok(t, err)
	equal(t, "the platform is known", strings.Contains(platform.CPU, "-") && strings.Count(platform.QEMU, ".") == 2, true)
	frozen, err := c.h.EnsureVolume(ctx, pool, vm.Volume{Name: prefix + "compute1.qcow2", SizeGiB: 120, Backing: c.base})
	ok(t, err)
	domain := vm.Domain{
		Name: "contract-compute1", Node: "compute1", Owner: owner, CPUs: 1, MemoryMiB: 128, Emulate: true,
		Network: network, MAC: "52:54:00:00:00:21", Disks: []vm.Disk{{Path: frozen, Backing: []string{c.base}}},
		Hardware: vm.Hardware{NVRAM: poolPath(prefix + "compute1.nvram"), TPM: true},
	}
	ok(t, c.h.UpdateDomain(ctx, domain, nil))
	ok(t, c.person.Attach(domain.Name, vm.Device{Kind: vm.DeviceInterface, ID: "52:54:00:00:00:22", Source: network}))
	ok(t, c.h.StartDomain(ctx, domain.Name, owner))
	c.save(t, domain)

	top, err := c.h.EnsureVolume(ctx, pool, vm.Volume{Name: prefix + "compute1.top.qcow2", SizeGiB: 120, Backing: frozen})
	ok(t, err)
	domain.Disks = []vm.Disk{{Path: top, Backing: []string{frozen, c.base}}}
	domain.MemoryMiB = 192
	ok(t, c.h.UpdateDomain(ctx, domain, []string{frozen}))
	c.refusedLoads(t, domain)
	c.load(t, domain)

	ok(t, c.h.DeleteDomain(ctx, domain.Name, owner))
	for _, file := range []string{top, frozen, domain.NVRAM, memoryVolume} {
		ok(t, c.h.DeleteVolume(ctx, pool, path.Base(file)))
	}
}

func (c *contract) save(t *testing.T, domain vm.Domain) {
	ctx := t.Context()
	disk := domain.Disks[0].Path
	blank := c.layer(t, disk)
	equal(t, "a new layer is empty", c.isEmpty(t, disk), true)
	ok(t, c.person.Write(domain.Name, "vda", 1, 'm'))
	equal(t, "a layer is empty after a write", c.isEmpty(t, disk), false)
	equal(t, "a write changes the modification time", c.layer(t, disk).Modified.After(blank.Modified), true)

	for range 2 {
		ok(t, c.h.PauseDomain(ctx, domain.Name, owner))
	}
	ok(t, c.h.AwaitMemory(ctx, domain.Name, owner))
	ok(t, c.h.SaveMemory(ctx, domain.Name, owner, pool, memoryVolume))
	equal(t, "the state after a save", c.find(t, domain.Name).State, "off")
	equal(t, "a save of a domain that is off is refused", c.h.SaveMemory(ctx, domain.Name, owner, pool, memoryVolume) != nil, true)
	ok(t, errors.Join(c.h.AwaitMemory(ctx, domain.Name, owner), c.h.CheckMemory(ctx, pool, memoryVolume)))
	file := c.layer(t, memoryVolume)
	equal(t, "the memory is written after the disk", file.FileBytes > 0 && !c.layer(t, disk).Modified.After(file.Modified), true)
	details, err := c.h.InspectDomain(ctx, domain.Name, owner)
	ok(t, err)
	equal(t, "libvirt would resume the memory on its own", details.Saved, false)
}

func (c *contract) refusedLoads(t *testing.T, domain vm.Domain) {
	ctx := t.Context()
	const garbage = prefix + "garbage"
	_, err := c.h.PutFile(ctx, pool, garbage, strings.NewReader("garbage"), 7)
	ok(t, err)
	for what, err := range map[string]error{
		"a check of another file": c.h.CheckMemory(ctx, pool, garbage),
		"a load of another file":  c.h.LoadMemory(ctx, domain.Name, owner, pool, garbage, domain.Disks),
		"a load of no file":       c.h.LoadMemory(ctx, domain.Name, owner, pool, prefix+"missing", domain.Disks),
		"a load without its disk": c.h.LoadMemory(ctx, domain.Name, owner, pool, memoryVolume, nil),
	} {
		equal(t, fmt.Sprintf("%s blames the memory (%v)", what, err), errors.Is(err, vm.ErrUnusableMemory), true)
	}
	ok(t, c.h.DeleteVolume(ctx, pool, garbage))

	ok(t, c.person.StopNetwork(network))
	err = c.h.LoadMemory(ctx, domain.Name, owner, pool, memoryVolume, domain.Disks)
	equal(t, fmt.Sprintf("a load without a network blames the host (%v)", err), err != nil && !errors.Is(err, vm.ErrUnusableMemory), true)
	ok(t, c.h.EnsureNetwork(ctx, c.network()))
}

func (c *contract) load(t *testing.T, domain vm.Domain) {
	ctx := t.Context()
	top := domain.Disks[0].Path
	stamps := func() (all []string) {
		for _, file := range []string{memoryVolume, domain.Disks[0].Backing[0], top} {
			layer := c.layer(t, file)
			all = append(all, fmt.Sprint(layer.FileBytes, layer.Modified))
		}
		return all
	}
	before := stamps()
	for range 2 {
		ok(t, c.h.PowerOff(ctx, domain.Name, owner))
		equal(t, "the size in the definition", c.find(t, domain.Name).MemoryMiB, 192)
		ok(t, c.h.LoadMemory(ctx, domain.Name, owner, pool, memoryVolume, domain.Disks))
		ok(t, errors.Join(c.h.AwaitMemory(ctx, domain.Name, owner), c.h.ResumeDomain(ctx, domain.Name, owner)))
		info := c.find(t, domain.Name)
		equal(t, "after a load", fmt.Sprintln(info.State, info.Reason, info.MemoryMiB, info.Disks), fmt.Sprintln("paused", vm.ReasonLoaded, 128, []string{top}))
		equal(t, "the files after a load", stamps(), before)
	}
	equal(t, "the top layer is empty after a load", c.isEmpty(t, top), true)
	details, err := c.h.InspectDomain(ctx, domain.Name, owner)
	ok(t, err)
	equal(t, "a device differs from the definition", slices.ContainsFunc(details.Devices, func(d vm.Device) bool { return d.Temporary }), false)

	ok(t, c.h.StartDomain(ctx, domain.Name, owner))
	ok(t, c.person.Write(domain.Name, "vda", 2, 'n'))
	ok(t, c.h.PauseDomain(ctx, domain.Name, owner))
	equal(t, "the reason for a later pause", c.find(t, domain.Name).Reason, "by a user")
	equal(t, "the top layer after a write", c.blocks(t, "compute1.top.qcow2"), [4]byte{'m', 'n'})
	equal(t, "the other files after a write", stamps()[:2], before[:2])
}
