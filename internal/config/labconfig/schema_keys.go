package labconfig

import "github.com/upikit/upikit/report"

// inline is the name of a field whose own fields are keys beside it.
const inline = ",inline"

// schemaKey says how a field is written in lab.yaml.
type schemaKey struct {
	// name is "" for a field that is no key. With a dot, the key stands within that of an earlier field.
	name, help string
	// refine adds what the field's type does not say.
	refine func(*schema)
}

// schemaKeys describes every exported field of Lab and of the types within it.
func schemaKeys() map[string]schemaKey {
	boot := oneOf(report.BootImage, report.BootLive, report.BootManual)
	return map[string]schemaKey{
		"Lab.Path":             {},
		"Lab.Dir":              {},
		"Lab.Release":          {"release", "stable, an OKD tag, or ocp:VERSION. A cluster keeps the release that it was made with.", nil},
		"Lab.ReleaseURL":       {"releaseURL", "Another place to download releases from, with the same layout.", nil},
		"Lab.Installer":        {"installer", "The path of an openshift-install to use instead of downloading one.", nil},
		"Lab.Image":            {"image", "The path or URL of a qcow2 to use instead of the installer's.", nil},
		"Lab.Boot":             {"boot", "How the nodes get their operating system.", boot},
		"Lab.LiveKernelArgs":   {"liveKernelArgs", "More kernel arguments for the live system.", nil},
		"Lab.ExternalServices": {"services", "Who runs DNS, the balancer and the web server.", oneOf("upikit", "external")},
		"Lab.Libvirt":          {"libvirt", "Where the machines run.", nil},
		"Lab.Hosts":            {"hosts", "Several hypervisors to spread the nodes over. They need network.bridge.", eachNeeds("name", "uri")},
		"Lab.Network":          {"network", "The nodes' network.", nil},
		"Lab.Host":             {"host", "What upikit may change on the host.", nil},
		"Lab.Expose":           {"expose", "Offer a NAT cluster to the LAN, on an address of the host.", func(s *schema) { s.Required = []string{"address"} }},
		"Lab.Manifests":        {"manifests", "Files or directories of install-time manifests.", nil},
		"Lab.CSR":              {"csr", "Whether upikit approves the nodes' certificate requests.", oneOf("auto", "manual")},
		"Lab.Autostart":        {"autostart", "Start the cluster when the host boots.", nil},
		"Lab.Cache":            {"cache", "Have the nodes pull the release's images through a cache on the host.", nil},
		"Lab.CacheLimitGiB":    {"cacheLimit", "The most that the cached images may take, by default 60Gi.", asSize},
		"Lab.Addons":           {name: inline},
		"Lab.Hooks":            {"hooks", "Programs to run once a step is done.", eachNeeds("run")},
		"Lab.AcceptWarnings":   {"acceptWarnings", "The ids of warnings that are not printed again.", nil},
		"Lab.Bootstrap":        {"bootstrap", "The bootstrap node.", nil},
		"Lab.ControlPlane":     {"controlPlane", "The control-plane nodes.", nil},
		"Lab.Workers":          {"workers", "The workers.", nil},
		"Lab.WorkerCount":      {"workers.count", "The number of workers.", between(0, MaxNodes)},
		"Lab.Schedulable":      {"controlPlane.schedulable", "Whether the control plane also runs workloads.", nil},
		"Lab.Nodes":            {"nodes", "Nodes that differ from their pool, by name.", byName},

		"Addons.NoStorage":  {"storage", "false leaves out the default storage class.", nil},
		"Addons.NoRegistry": {"registry", "false leaves the image registry off.", nil},
		"Addons.Users":      {"users", "Users who log in with a password.", eachNeeds("name")},
		"Addons.Apply":      {"apply", "Files or directories of objects to apply once the cluster is up.", nil},

		"User.Name":         {"name", "The name to log in with.", nil},
		"User.PasswordFile": {"passwordFile", "A file whose first line is the password. Without one, a password is made.", nil},
		"User.Admin":        {"admin", "Make the user a cluster administrator.", nil},

		"Hook.After": {"after", "The step to follow, by default addons.", oneOf(HookPoints()...)},
		"Hook.Run":   {"run", "The path of the program.", nil},

		"Libvirt.URI":     {"uri", "The libvirt connection, by default qemu:///system.", nil},
		"Libvirt.Pool":    {"pool", "The storage pool for the disks.", nil},
		"Libvirt.Emulate": {"emulate", "Run without KVM.", nil},

		"Hypervisor.Name": {"name", "What to call the host.", nil},
		"Hypervisor.URI":  {"uri", "Its libvirt connection, such as qemu+ssh://root@nuc1/system.", nil},

		"Network.Bridge":      {"bridge", "A bridge to the LAN, which every hypervisor has, in place of a NAT network.", nil},
		"Network.Subnet":      {"subnet", "The nodes' IPv4 network, such as 192.168.100.0/24.", nil},
		"Network.Gateway":     {"gateway", "The router, on a bridge or where every node is external.", nil},
		"Network.Services":    {"services", "The address of DNS, the balancer and the web server.", nil},
		"Network.UpstreamDNS": {"upstreamDNS", "Resolvers for other names, with or without a port, instead of the host's.", nil},
		"Network.MTU":         {"mtu", "The network's MTU.", between(576, 9216)},

		"Expose.Address": {"address", "The host's IPv4 address on the LAN.", nil},
		"Expose.Ports":   {"ports", "By default 80, 443 and 6443. 53 adds DNS, and 8080 the status page.", nil},

		"Host.NoDNS": {"dns", "false leaves the host's resolver alone.", nil},

		"Machine.CPUs":      {"cpus", "The number of vCPUs.", between(1, maxCPUs)},
		"Machine.MemoryMiB": {"memory", "A size such as 16Gi.", asSize},
		"Machine.DiskGiB":   {"disk", "A size such as 120Gi.", asSize},
		"Machine.Butane":    {"butane", "Butane files, applied at the first boot.", nil},

		"Node.Name":          {},
		"Node.Address":       {"address", "The node's IPv4 address.", nil},
		"Node.ExtraDisksGiB": {"extraDisks", "The sizes of further, empty disks.", asSize},
		"Node.Boot":          {"boot", "How this node gets its operating system.", boot},
		"Node.External":      {"external", "The machine is one that you make.", nil},
		"Node.Host":          {"host", "The name of the host that is to run the node.", nil},
		"Node.MAC":           {"mac", "The MAC address of the node's interface.", nil},
		"Node.Device":        {"device", "The disk that an external machine is installed on.", nil},
		"Node.Interface":     {"interface", "The name of an external machine's network interface.", nil},
	}
}
