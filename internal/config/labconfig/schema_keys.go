package labconfig

import "github.com/upikit/upikit/report"

// inline is the key name for a struct field that has no key itself. Its fields become keys of the parent.
const inline = ",inline"

// schemaKey describes how a field is written in lab.yaml.
type schemaKey struct {
	// name is empty for a field that has no key. A name with a dot is nested under the key of an earlier field.
	name, help string
	// refine adds constraints that the field's type does not express.
	refine func(*schema)
}

// schemaKeys describes every exported field of Lab and of the types within it.
func schemaKeys() map[string]schemaKey {
	boot := oneOf(report.BootImage, report.BootLive, report.BootManual, report.BootInPlace)
	requireAddress := func(s *schema) { s.Required = []string{"address"} }
	optionalLength := func(s *schema) { s.Pattern = `^[0-9]{1,3}(\.[0-9]{1,3}){3}(/[0-9]{1,2})?$` }
	return map[string]schemaKey{
		"Lab.Path":             {},
		"Lab.Dir":              {},
		"Lab.Release":          {"release", "The release to install: stable, a version such as \"4.22\", an OKD tag, or ocp:VERSION. A cluster keeps its release until you upgrade it.", nil},
		"Lab.ReleaseURL":       {"releaseURL", "The URL of a mirror to download releases from. It must have the same layout as the default site.", nil},
		"Lab.Signatures":       {"signatures", "Further keys and stores with which to verify the release's signature.", nil},
		"Lab.Installer":        {"installer", "The path of an openshift-install binary to use instead of downloading one.", nil},
		"Lab.Image":            {"image", "The path or URL of a qcow2 image to use instead of the installer's default image.", nil},
		"Lab.Boot":             {"boot", "How the nodes get their operating system.", boot},
		"Lab.LiveKernelArgs":   {"liveKernelArgs", "Additional kernel arguments for the live system.", nil},
		"Lab.Lean":             {"profile", "Set to lean for fewer capabilities and less monitoring. The default is full.", oneOf("full", "lean")},
		"Lab.NTP":              {"ntp", "The names or addresses of the nodes' time servers.", nil},
		"Lab.ExternalServices": {"services", "Whether upikit or an external system runs DNS, the load balancer and the HTTP server.", oneOf("upikit", "external")},
		"Lab.Libvirt":          {"libvirt", "The libvirt connection and storage pool for the VMs.", nil},
		"Lab.Hosts":            {"hosts", "The hypervisors to spread the nodes across. Requires network.bridge.", itemsRequire("name", "uri")},
		"Lab.Network":          {"network", "The nodes' network.", nil},
		"Lab.Networks":         {"networks", "Further networks between the VMs, by name. They have no DHCP and no router.", byName},
		"Lab.DNS":              {"dns", "The cluster's DNS server.", nil},
		"Lab.Host":             {"host", "What upikit may change on the host.", nil},
		"Lab.Expose":           {"expose", "Make a NAT cluster reachable from the LAN, on an address of the host.", requireAddress},
		"Lab.Manifests":        {"manifests", "Files or directories of install-time manifests.", nil},
		"Lab.CSR":              {"csr", "Whether upikit approves the nodes' certificate signing requests (CSRs) automatically.", oneOf("auto", "manual")},
		"Lab.Autostart":        {"autostart", "Start the cluster when the host boots.", nil},
		"Lab.Cache":            {"cache", "Pull the release images through a cache on the host.", nil},
		"Lab.CacheLimitGiB":    {"cacheLimit", "The maximum size of the image cache. The default is 60Gi.", asSize},
		"Lab.Addons":           {name: inline},
		"Lab.Hooks":            {"hooks", "Programs to run after a step finishes.", itemsRequire("run")},
		"Lab.AcceptWarnings":   {"acceptWarnings", "The ids of warnings to hide.", nil},
		"Lab.Bootstrap":        {"bootstrap", "The bootstrap node.", nil},
		"Lab.ControlPlane":     {"controlPlane", "The control-plane nodes.", nil},
		"Lab.Workers":          {"workers", "The workers.", nil},
		"Lab.WorkerCount":      {"workers.count", "The number of workers.", between(0, MaxNodes)},
		"Lab.Schedulable":      {"controlPlane.schedulable", "Whether the control plane also runs workloads.", nil},
		"Lab.Pools":            {"pools", "Further pools of workers, by name. The nodes of the pool infra are infra0, infra1, and so on.", byName},
		"Lab.Nodes":            {"nodes", "Settings for individual nodes, by node name. They override the settings of the node's pool.", byName},

		"Addons.NoStorage":  {"storage", "Set to false to skip creating the default storage class.", nil},
		"Addons.NoRegistry": {"registry", "Set to false to leave the image registry disabled.", nil},
		"Addons.Users":      {"users", "Users who log in with a password.", itemsRequire("name")},
		"Addons.TLS":        {"tls", "The certificate of the cluster's routes. By default, the cluster creates it with its own CA.", nil},
		"Addons.Operators":  {"operators", "Operators to install from a catalog, before the objects in apply.", itemsRequire("name")},
		"Addons.Apply":      {"apply", "Files, directories, kustomizations or URLs of objects to apply once the cluster is up.", applySchema},

		"ApplyEntry.Path":          {},
		"ApplyEntry.Kustomization": {},
		"ApplyEntry.URL":           {"url", "The http or https URL of a file of objects.", nil},
		"ApplyEntry.SHA256":        {"sha256", "The file's SHA-256 checksum. With it, the file is downloaded only once.", nil},

		"Signatures.Keys":   {"keys", "Files of OpenPGP public keys to trust, in addition to the built-in keys.", nil},
		"Signatures.Stores": {"stores", "URLs or directories in which to look for signatures first.", nil},

		"TLS.HostCA":   {"ca", "Set to host to use a CA that this host keeps for the base domain. The default is cluster.", oneOf("cluster", "host")},
		"TLS.CertFile": {"certFile", "Your own certificate for *.apps, followed by its chain, in PEM format.", nil},
		"TLS.KeyFile":  {"keyFile", "The unencrypted key of certFile, in PEM format. Omit it if certFile contains the key.", nil},

		"Operator.Name":      {"name", "The name of the operator's package.", nil},
		"Operator.Catalog":   {"catalog", "The catalog that has the package, such as okderators.", nil},
		"Operator.Channel":   {"channel", "The channel to subscribe to. The default is the package's default channel.", nil},
		"Operator.Namespace": {"namespace", "The namespace to install the operator in.", nil},

		"DNS.Records":      {"records", "Your own DNS records: a map from a name to addresses or to another name. A final dot makes a name absolute.", recordsSchema},
		"Record.Name":      {},
		"Record.Addresses": {},
		"Record.Alias":     {},
		"Record.At":        {},

		"User.Name":         {"name", "The name to log in with.", nil},
		"User.PasswordFile": {"passwordFile", "A file with the password on its first line. If not set, upikit generates a password.", nil},
		"User.Admin":        {"admin", "Make the user a cluster administrator.", nil},

		"Hook.After": {"after", "The step after which the hook runs. The default is addons.", oneOf(HookPoints()...)},
		"Hook.Run":   {"run", "The path of the program.", nil},

		"Libvirt.URI":     {"uri", "The libvirt connection URI. The default is qemu:///system.", nil},
		"Libvirt.Pool":    {"pool", "The storage pool for the disks.", nil},
		"Libvirt.Emulate": {"emulate", "Run the VMs with software emulation instead of KVM.", nil},

		"Hypervisor.Name": {"name", "A name for the host.", nil},
		"Hypervisor.URI":  {"uri", "The host's libvirt connection URI, such as qemu+ssh://root@nuc1/system.", nil},

		"Network.Bridge":      {"bridge", "A bridge to the LAN, to use instead of a NAT network. It must exist on every hypervisor.", nil},
		"Network.Subnet":      {"subnet", "The nodes' IPv4 network, such as 192.168.100.0/24.", nil},
		"Network.Gateway":     {"gateway", "The address of the router. Only applies when a bridge is used or all nodes are external.", nil},
		"Network.Services":    {"services", "The address of DNS, the load balancer and the HTTP server.", nil},
		"Network.UpstreamDNS": {"upstreamDNS", "DNS servers for names outside the cluster, each with an optional port. The default is the host's resolver.", nil},
		"Network.MTU":         {"mtu", "The network's MTU.", between(minMTU, maxMTU)},

		"FurtherNetwork.Name":   {},
		"FurtherNetwork.Subnet": {"subnet", "The IPv4 network in which the nodes get addresses. If it is not set, they get none.", nil},
		"FurtherNetwork.MTU":    {"mtu", "The network's MTU.", between(minMTU, maxMTU)},

		"Expose.Address": {"address", "The host's IPv4 address on the LAN.", nil},
		"Expose.Ports":   {"ports", "The ports to expose. The default is 80, 443 and 6443. Add 53 for DNS, or 8080 for the status page.", nil},

		"Host.NoDNS": {"dns", "Set to false to stop upikit from changing the host's DNS configuration.", nil},

		"Machine.CPUs":      {"cpus", "The number of vCPUs.", between(1, maxCPUs)},
		"Machine.MemoryMiB": {"memory", "The amount of memory, such as 16Gi.", asSize},
		"Machine.DiskGiB":   {"disk", "The size of the system disk, such as 120Gi.", asSize},
		"Machine.Butane":    {"butane", "Butane files, applied at the first boot.", nil},
		"Machine.Labels":    {"labels", "Labels for the Kubernetes Node.", nil},
		"Machine.Taints":    {"taints", "Taints for the Kubernetes Node, such as dedicated=infra:NoSchedule.", nil},

		"Hardware.ExtraDisksGiB": {"extraDisks", "The sizes of additional empty disks.", asSize},
		"Hardware.Firmware":      {"firmware", "The VM's firmware. The default is bios. With uefi, Secure Boot is off.", oneOf(FirmwareBIOS, FirmwareUEFI)},
		"Hardware.TPM":           {"tpm", "Add an emulated TPM 2.0.", nil},
		"Hardware.ExtraNICs":     {"extraNICs", "Additional network interfaces. They use no DHCP and have no default route.", nil},
		"Hardware.HostDevices":   {"hostDevices", "PCI devices of the host that the VM takes over, such as 0000:01:00.0.", nil},

		"NIC.Network": {"network", "The name of an entry in networks.", nil},
		"NIC.Bridge":  {"bridge", "The name of an existing bridge on the hypervisor.", nil},
		"NIC.Address": {"address", "The interface's IPv4 address. On a bridge, it needs a prefix length.", optionalLength},

		"Pool.Name":  {},
		"Pool.Count": {"count", "The number of workers in the pool. The default is 1.", between(0, MaxNodes)},

		"Node.Name":      {},
		"Node.Address":   {"address", "The node's IPv4 address.", nil},
		"Node.Hostname":  {"hostname", "The node's hostname. A name without a dot gets the cluster's domain.", nil},
		"Node.Boot":      {"boot", "How this node gets its operating system.", boot},
		"Node.External":  {"external", "Set to true if you provide the machine yourself. upikit then creates no VM for it.", nil},
		"Node.Host":      {"host", "The name of the host to run the node on.", nil},
		"Node.MAC":       {"mac", "The MAC address of the node's interface.", nil},
		"Node.Device":    {"device", "The disk that an external machine is installed on.", nil},
		"Node.Interface": {"interface", "The name of an external machine's network interface.", nil},
	}
}
