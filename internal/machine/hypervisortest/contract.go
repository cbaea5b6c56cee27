package hypervisortest

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/vm"
)

// Contract checks the behaviour that package machine relies on. image is a qcow2 file of 1 GiB that contains only
// zeros. The test creates a network and domains, so a real hypervisor must be a disposable one.
func Contract(t *testing.T, hypervisor machine.Hypervisor, person Person, image []byte) {
	c := &contract{h: hypervisor, person: person}
	for _, part := range []struct {
		name  string
		check func(*testing.T)
	}{
		{"volumes", func(t *testing.T) { c.volumes(t, image) }},
		{"domains", c.domains},
		{"an update keeps the UUID and added devices", c.update},
		{"a restarted network", c.restartedNetwork},
		{"a pause and a link that is down", c.interruptions},
		{"merges", c.merges},
		{"a clone", c.clone},
		{"a snapshot created with virsh", c.virshSnapshot},
		{"optional hardware", c.hardware},
		{"saved memory", c.savedMemory},
		{"deleting", c.deleting},
	} {
		if !t.Run(part.name, part.check) {
			return
		}
	}
}

const (
	pool    = "default"
	prefix  = "contract-0a1b2c3d-"
	node    = "contract-control0"
	network = "upikit-contract"
)

var owner = vm.Owner{Cluster: "contract", ID: "0a1b2c3d"}

type contract struct {
	h      machine.Hypervisor
	person Person
	base   string
	// chain is the node's disk, the top layer first.
	chain []string
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func (c *contract) network() vm.Network {
	return vm.Network{
		Name: network, Bridge: "upk0a1b2c3d", Domain: "contract.test", Owner: owner, Subnet: netip.MustParsePrefix("192.168.111.0/24"),
		Gateway: netip.MustParseAddr("192.168.111.1"), DNS: netip.MustParseAddr("192.168.111.99"),
	}
}

func (c *contract) domain() vm.Domain {
	return vm.Domain{
		Name: node, Node: "control0", Owner: owner, Install: len(c.chain), CPUs: 1, MemoryMiB: 64 * len(c.chain), Emulate: true,
		Network: network, MAC: "52:54:00:00:00:01", Disks: []vm.Disk{{Path: c.chain[0], Backing: c.chain[1:]}},
	}
}

// addLayer stops the node, and starts it on a new top layer.
func (c *contract) addLayer(t *testing.T, name string) {
	t.Helper()
	ok(t, c.h.PowerOff(t.Context(), node, owner))
	file, err := c.h.EnsureVolume(t.Context(), pool, vm.Volume{Name: prefix + name, SizeGiB: 2, Backing: c.chain[0]})
	ok(t, err)
	c.chain = append([]string{file}, c.chain...)
	ok(t, c.h.UpdateDomain(t.Context(), c.domain(), c.chain[1:2]))
	ok(t, c.h.StartDomain(t.Context(), node, owner))
}

// backing maps each of the cluster's volumes to its backing file. The names have no prefix.
func (c *contract) backing(t *testing.T) map[string]string {
	t.Helper()
	layers, err := c.h.Layers(t.Context(), pool, prefix)
	ok(t, err)
	backing := map[string]string{}
	for _, layer := range layers {
		backing[strings.TrimPrefix(layer.Name, prefix)] = strings.TrimPrefix(strings.TrimPrefix(layer.Backing, PoolDir+"/"), prefix)
	}
	return backing
}

func (c *contract) blocks(t *testing.T, volume string) (values [4]byte) {
	t.Helper()
	for i := range values {
		var err error
		values[i], err = c.person.Read(prefix+volume, i+1)
		ok(t, err)
	}
	return values
}

func (c *contract) details(t *testing.T) vm.DomainDetails {
	t.Helper()
	details, err := c.h.InspectDomain(t.Context(), node, owner)
	ok(t, err)
	return details
}

func (c *contract) volumes(t *testing.T, image []byte) {
	ctx := t.Context()
	ok(t, c.h.EnsurePool(ctx, pool))
	file, whole, err := c.h.Base(ctx, pool, "base.qcow2")
	equal(t, "a missing base", fmt.Sprint(file, whole, err), "false <nil>")
	c.base, err = c.h.EnsureBase(ctx, pool, "base.qcow2", bytes.NewReader(image), int64(len(image)), nil)
	ok(t, err)
	c.chain = []string{c.base}
	_, err = c.h.PutFile(ctx, pool, prefix+"ign", strings.NewReader("{}"), 2)
	ok(t, err)
	_, whole, err = c.h.Base(ctx, pool, prefix+"ign")
	equal(t, "a raw file as a base", fmt.Sprint(whole, err), "false <nil>")
	_, err = c.h.EnsureVolume(ctx, pool, vm.Volume{Name: prefix + "ign", SizeGiB: 1})
	equal(t, "a disk in the place of a raw file is refused", errors.Is(err, vm.ErrForeign), true)
	ok(t, c.h.DeleteVolume(ctx, pool, prefix+"ign"))
	ok(t, c.h.DeleteVolume(ctx, pool, prefix+"ign"))
	_, err = c.h.EnsureVolume(ctx, pool, vm.Volume{Name: prefix + "a.qcow2", SizeGiB: 2, Backing: PoolDir + "/missing"})
	equal(t, "a layer on a missing file is refused", err != nil, true)
}

func (c *contract) domains(t *testing.T) {
	ctx := t.Context()
	ok(t, c.h.EnsureNetwork(ctx, c.network()))
	c.addLayer(t, "a.qcow2")
	layers, err := c.h.Layers(ctx, pool, prefix)
	ok(t, err)
	equal(t, "the layer", fmt.Sprintln(len(layers), layers[0].Backing, layers[0].SizeGiB, layers[0].Bytes > 0), fmt.Sprintln(1, c.base, 2, true))
	domains, err := c.h.Domains(ctx)
	ok(t, err)
	equal(t, "the domains", domains, []vm.DomainInfo{{
		Name: node, Node: "control0", Owner: owner, State: "running", CPUs: 1, MemoryMiB: 128, Disks: c.chain[:1], MAC: "52:54:00:00:00:01",
		UUID: c.person.UUID(node),
	}})
	err = c.h.DeleteDomain(ctx, node, vm.Owner{Cluster: "contract", ID: "ffffffff"})
	equal(t, "another owner is refused", errors.Is(err, vm.ErrForeign), true)
	ok(t, c.person.Write(node, "vda", 1, 'a'))
	ok(t, c.person.Write(node, "vda", 2, 'a'))
	for number, want := range map[uint32]byte{127: 0, 128: 'a', 383: 'a', 384: 0} {
		sector, err := c.h.ReadSector(ctx, pool, prefix+"a.qcow2", number)
		ok(t, err)
		equal(t, fmt.Sprint("sector ", number), sector[511], want)
	}
}

func (c *contract) update(t *testing.T) {
	ctx := t.Context()
	ok(t, c.h.PowerOff(ctx, node, owner))
	own, err := c.h.EnsureVolume(ctx, pool, vm.Volume{Name: "users-own.qcow2", SizeGiB: 1})
	ok(t, err)
	disk := vm.Device{Kind: vm.DeviceDisk, ID: "vdb", Source: own}
	nic := vm.Device{Kind: vm.DeviceInterface, ID: "52:54:00:00:00:02", Source: network}
	ok(t, errors.Join(c.person.Attach(node, disk), c.person.Attach(node, nic)))
	uuid := c.person.UUID(node)
	c.addLayer(t, "b.qcow2")
	equal(t, "the UUID", c.person.UUID(node), uuid)
	equal(t, "the details", c.details(t), vm.DomainDetails{Install: 3, Devices: []vm.Device{
		{Kind: vm.DeviceDisk, ID: "vda", Source: c.chain[0]}, disk, {Kind: vm.DeviceInterface, ID: "52:54:00:00:00:01", Source: network}, nic,
	}})
	info, err := c.h.FindDomain(ctx, node, owner)
	ok(t, err)
	equal(t, "the memory", info.MemoryMiB, 192)

	clashing := c.domain()
	clashing.Disks = append(clashing.Disks, vm.Disk{Path: c.base})
	equal(t, "a disk in the place of the user's is refused", c.h.UpdateDomain(ctx, clashing, nil) != nil, true)
	ok(t, c.h.PowerOff(ctx, node, owner))
	ok(t, c.h.UpdateDomain(ctx, c.domain(), []string{own}))
	equal(t, "the devices once that disk counts as an old one", len(c.details(t).Devices), 3)
	ok(t, c.h.StartDomain(ctx, node, owner))
}

func (c *contract) restartedNetwork(t *testing.T) {
	unplugged := func() []string {
		names, err := c.h.UnpluggedDomains(t.Context(), network, owner)
		ok(t, err)
		return slices.Compact(names)
	}
	leased := c.network()
	leased.Leases = []vm.Lease{{Name: "compute0", MAC: "52:54:00:00:00:11", Address: netip.MustParseAddr("192.168.111.20")}}
	equal(t, "turning DHCP on under a running VM is refused", c.h.EnsureNetwork(t.Context(), leased) != nil, true)
	equal(t, "before", unplugged(), nil)
	ok(t, c.person.StopNetwork(network))
	ok(t, c.h.EnsureNetwork(t.Context(), leased))
	equal(t, "after the restart", unplugged(), []string{node})
	ok(t, c.h.ReplugDomains(t.Context(), network, owner))
	equal(t, "after replugging", unplugged(), nil)

	for _, want := range []vm.Network{c.network(), leased, c.network()} {
		ok(t, c.h.EnsureNetwork(t.Context(), want))
		networks, err := c.h.Networks(t.Context())
		ok(t, err)
		i := slices.IndexFunc(networks, func(n vm.NetworkInfo) bool { return n.Name == network })
		equal(t, "the leases", networks[i].Leases, want.Leases)
		equal(t, "after the last lease was removed or added again", unplugged(), nil)
	}
}

func (c *contract) interruptions(t *testing.T) {
	ctx := t.Context()
	mac := c.domain().MAC
	seen := func() string {
		info, err := c.h.FindDomain(ctx, node, owner)
		ok(t, err)
		return fmt.Sprint(info.State, " ", info.DownLinks)
	}
	ok(t, c.h.SetLink(ctx, node, owner, mac, false))
	ok(t, c.h.PauseDomain(ctx, node, owner))
	equal(t, "after both", seen(), "paused ["+mac+"]")
	for range 2 {
		ok(t, c.h.ResumeDomain(ctx, node, owner))
		ok(t, c.h.SetLink(ctx, node, owner, mac, true))
		equal(t, "after undoing both", seen(), "running []")
	}

	ok(t, c.h.SetLink(ctx, node, owner, mac, false))
	ok(t, c.h.PowerOff(ctx, node, owner))
	ok(t, c.h.ResumeDomain(ctx, node, owner))
	ok(t, c.h.SetLink(ctx, node, owner, mac, false))
	equal(t, "a domain that is off", seen(), "off []")
	ok(t, c.h.StartDomain(ctx, node, owner))
	equal(t, "after the next start", seen(), "running []")
}

func (c *contract) merges(t *testing.T) {
	ctx := t.Context()
	ok(t, c.person.Write(node, "vda", 2, 'b'))
	c.addLayer(t, "c.qcow2")
	ok(t, c.person.Write(node, "vda", 3, 'c'))
	c.addLayer(t, "d.qcow2")
	ok(t, c.person.Write(node, "vda", 4, 'd'))
	d := c.chain[0]
	layerC := c.chain[1]
	b := c.chain[2]
	a := c.chain[3]

	for range 2 {
		ok(t, c.h.CommitLayers(ctx, node, owner, "vda", b, a))
	}
	equal(t, "after a commit", c.backing(t), map[string]string{"a.qcow2": "base.qcow2", "b.qcow2": "a.qcow2", "c.qcow2": "a.qcow2", "d.qcow2": "c.qcow2"})
	equal(t, "the lower layer", c.blocks(t, "a.qcow2"), [4]byte{'a', 'b'})
	ok(t, c.h.DeleteVolume(ctx, pool, prefix+"b.qcow2"))

	frozen := vm.Disk{Path: layerC, Backing: []string{a, c.base}}
	equal(t, "an offline merge of layers in use is refused", c.h.PullLayersOffline(ctx, prefix+"merge", frozen, c.base) != nil, true)
	ok(t, c.h.PullLayers(ctx, node, owner, "vda", a))
	equal(t, "the top layer's backing file after a pull", c.backing(t)["d.qcow2"], "a.qcow2")
	// The layer is now on a separate branch, which the running node does not use.
	ok(t, c.h.PullLayersOffline(ctx, prefix+"merge", frozen, ""))
	equal(t, "its backing file after an offline pull", c.backing(t)["c.qcow2"], "")
	equal(t, "its content", c.blocks(t, "c.qcow2"), [4]byte{'a', 'b', 'c'})
	ok(t, c.h.DeleteVolume(ctx, pool, prefix+"c.qcow2"))

	// The merges have updated the definition, so the node starts without the deleted layers.
	ok(t, c.h.PowerOff(ctx, node, owner))
	equal(t, "the top layer", c.blocks(t, "d.qcow2"), [4]byte{'a', 'b', 'c', 'd'})
	ok(t, c.h.StartDomain(ctx, node, owner))
	ok(t, c.h.PowerOff(ctx, node, owner))
	c.chain = []string{d, a, c.base}
}

func (c *contract) clone(t *testing.T) {
	ok(t, c.person.Clone(node, "copy"))
	domains, err := c.h.Domains(t.Context())
	ok(t, err)
	equal(t, "the clone's owner metadata", fmt.Sprintln(domains[1].Name, domains[1].Owner, machine.IsNode(domains[1])), fmt.Sprintln("copy", owner, false))
	equal(t, "the backing file of the clone's disk", c.backing(t)["d-clone.qcow2"], "")
	equal(t, "its content", c.blocks(t, "d-clone.qcow2"), c.blocks(t, "d.qcow2"))
	users, err := c.h.UsersOf(t.Context(), c.chain[1:2])
	ok(t, err)
	equal(t, "the clone uses the frozen layer", slices.Contains(users[c.chain[1]], vm.User{Name: "copy", IsDomain: true}), true)
	equal(t, "and so does the layer above it", slices.Contains(users[c.chain[1]], vm.User{Name: prefix + "d.qcow2"}), true)
	ok(t, c.h.DeleteDomain(t.Context(), "copy", owner))
}

func (c *contract) virshSnapshot(t *testing.T) {
	ok(t, c.h.StartDomain(t.Context(), node, owner))
	ok(t, c.person.Snapshot(node, "mine"))
	details := c.details(t)
	equal(t, "the snapshots", details.Snapshots, []string{"mine"})
	equal(t, "the disk", details.Devices[0], vm.Device{Kind: vm.DeviceDisk, ID: "vda", Source: PoolDir + "/" + prefix + "d.mine"})
	equal(t, "the backing file of the overlay", c.backing(t)["d.mine"], "d.qcow2")
	ok(t, c.h.ResetDomain(t.Context(), node, owner))
	info, err := c.h.FindDomain(t.Context(), node, owner)
	ok(t, err)
	equal(t, "after a reset", fmt.Sprintln(info.State, len(c.details(t).Snapshots)), "off 0\n")
}

func (c *contract) deleting(t *testing.T) {
	ctx := t.Context()
	ok(t, c.h.DeleteVolume(ctx, pool, prefix+"a.qcow2"))
	equal(t, "the recorded backing file after it was deleted", c.backing(t)["d.qcow2"], "a.qcow2")
	equal(t, "a start on it is refused", c.h.StartDomain(ctx, node, owner) != nil, true)
	for range 2 {
		ok(t, errors.Join(c.h.DeleteDomain(ctx, node, owner), c.h.ResetDomain(ctx, node, owner), c.h.DeleteNetwork(ctx, network, owner)))
	}
	leftovers, err := machine.Leftovers(ctx, c.h)
	ok(t, err)
	equal(t, "what is left", leftovers, nil)
}
