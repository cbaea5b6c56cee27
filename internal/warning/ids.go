package warning

// ID names a kind of warning. Users write ids in lab.yaml and scripts match them, so an id never changes.
// docs/warnings.md says what each one means.
type ID string

// Warnings about the input files.
const (
	ControlPlaneSize  ID = "control-plane-size"
	BaseDomain        ID = "base-domain"
	IgnoredInput      ID = "ignored-input"
	RepairedInput     ID = "repaired-input"
	NetworkPlugin     ID = "network-plugin"
	WildcardMirror    ID = "wildcard-mirror"
	FIPSInstaller     ID = "fips-installer"
	UnknownKey        ID = "unknown-key"
	UnknownValue      ID = "unknown-value"
	SubnetOverridden  ID = "subnet-overridden"
	NetworkOverlap    ID = "network-overlap"
	Undersized        ID = "undersized"
	RememberedFlag    ID = "remembered-flag"
	DiskDevice        ID = "disk-device"
	InstalledConfig   ID = "installed-config"
	ApplyUnchecked    ID = "apply-unchecked"
	FilesUnusable     ID = "files-unusable"
	OtherDirectory    ID = "other-directory"
	ButaneChanged     ID = "butane-changed"
	ManifestEditKept  ID = "manifest-edit-kept"
	ForeignDHCP       ID = "foreign-dhcp"
	ControlPlaneTaint ID = "control-plane-taint"
	HostTooSmall      ID = "host-too-small"
	NameInUse         ID = "name-in-use"
	RelativeName      ID = "relative-name"
)

// Warnings about the release and the image cache.
const (
	ReleaseKept      ID = "release-kept"
	ReleaseMismatch  ID = "release-mismatch"
	UpgradeSpace     ID = "upgrade-space"
	UpgradeRisk      ID = "upgrade-risk"
	ReleaseLookup    ID = "release-lookup"
	ReleaseSignature ID = "release-signature"
	ApplyCached      ID = "apply-cached"
	OCDownload       ID = "oc-download"
	CacheOff         ID = "cache-off"
	CacheFailing     ID = "cache-failing"
)

// Warnings about the host, the VMs and the services.
const (
	HostNames             ID = "host-names"
	HostRecords           ID = "host-records"
	ServicesStopped       ID = "services-stopped"
	BootstrapConfigServed ID = "bootstrap-config-served"
	BalancerBackends      ID = "balancer-backends"
	BalancerUnchecked     ID = "balancer-unchecked"
	RestartNeeded         ID = "restart-needed"
	MergePostponed        ID = "merge-postponed"
	VolumeKept            ID = "volume-kept"
	ExternalNodeRemoved   ID = "external-node-removed"
	OrphansUnchecked      ID = "orphans-unchecked"
	StateDamaged          ID = "state-damaged"
	LogIncomplete         ID = "log-incomplete"
	ExportPool            ID = "export-pool"
	ExportCA              ID = "export-ca"
	ExportHardware        ID = "export-hardware"
	ExportRecords         ID = "export-records"
)

// Warnings about nodes with saved memory.
const (
	ColdStart           ID = "cold-start"
	ClockNotSet         ID = "clock-not-set"
	KubeletNotRestarted ID = "kubelet-not-restarted"
)

// Warnings about a kubeconfig into which the cluster was merged.
const (
	KubeconfigStale    ID = "kubeconfig-stale"
	KubeconfigReadable ID = "kubeconfig-readable"
)

// Warnings about the running cluster.
const (
	APIDown          ID = "api-down"
	OperatorDegraded ID = "operator-degraded"
	OperatorStuck    ID = "operator-stuck"
	ClusterVersion   ID = "cluster-version"
	ConsoleAddress   ID = "console-address"
	CSRApproval      ID = "csr-approval"
	RolloutSlow      ID = "rollout-slow"
	AddonTakenBack   ID = "addon-taken-back"
	StorageExhausted ID = "storage-exhausted"
	RegistryOff      ID = "registry-off"
	DrillRunning     ID = "drill-running"

	CertificateExpiring ID = "certificate-expiring"
)

// Warnings about what stops or stalls an upgrade.
const (
	UpgradeRefused         ID = "upgrade-refused"
	UpgradeDownload        ID = "upgrade-download"
	UpgradeDrainBlocked    ID = "upgrade-drain-blocked"
	UpgradeNodeDegraded    ID = "upgrade-node-degraded"
	UpgradeNodeUnavailable ID = "upgrade-node-unavailable"
	UpgradePoolDegraded    ID = "upgrade-pool-degraded"
	UpgradePoolPaused      ID = "upgrade-pool-paused"
	UpgradeOperator        ID = "upgrade-operator"
)

// Warnings about the operators in lab.yaml.
const (
	OwnSubscription     ID = "own-subscription"
	OperatorNotUpgraded ID = "operator-not-upgraded"
)

// All lists every id that a warning can have.
func All() []ID {
	return []ID{
		ControlPlaneSize, BaseDomain, IgnoredInput, RepairedInput, NetworkPlugin, WildcardMirror,
		FIPSInstaller, UnknownKey, UnknownValue, SubnetOverridden, NetworkOverlap, Undersized,
		RememberedFlag, DiskDevice, InstalledConfig, FilesUnusable, OtherDirectory, ButaneChanged,
		ManifestEditKept, ForeignDHCP, ControlPlaneTaint, HostTooSmall, NameInUse, RelativeName,

		ReleaseKept, ReleaseMismatch, UpgradeRisk, UpgradeSpace, ReleaseLookup, ReleaseSignature, OCDownload, CacheOff, CacheFailing, ApplyCached, ApplyUnchecked,

		HostNames, ServicesStopped, BootstrapConfigServed, RestartNeeded, MergePostponed, VolumeKept,
		ExternalNodeRemoved, OrphansUnchecked, StateDamaged, LogIncomplete, ExportPool, ExportHardware,
		BalancerBackends, BalancerUnchecked, ExportCA, HostRecords, ExportRecords,

		ColdStart, ClockNotSet, KubeletNotRestarted,

		KubeconfigStale, KubeconfigReadable,

		APIDown, OperatorDegraded, OperatorStuck, ClusterVersion, ConsoleAddress, CSRApproval,
		RolloutSlow, AddonTakenBack, StorageExhausted, RegistryOff, DrillRunning, CertificateExpiring,

		UpgradeRefused, UpgradeDownload, UpgradeDrainBlocked, UpgradeNodeDegraded, UpgradeNodeUnavailable,
		UpgradePoolDegraded, UpgradePoolPaused, UpgradeOperator,

		OwnSubscription, OperatorNotUpgraded,

		// These are the host checks in package doctor.
		"architecture", "libvirt", "kvm", "cpu", "memory", "disk", "disk-latency", "pool-access", "subnet",
		"hosts", "addresses", "mtu", "forwarding", "dns", "dns-wildcard", "clock", "release-image",
		"bad-release", "firmware", "bridges", "host-devices",

		// These are the rules in package diagnose that produce a warning.
		"libvirt-down", "slow-disk", "no-config-server", "pull-failing", "bootkube-restarts", "csr-pending", "csr-refused",
		"serving-certificate", "stalled", "node-not-ready", "no-router", "install-refused", "install-failed",
		"command-failed",
		"cpu-starved", "worker-refused", "pull-limit", "registry-storage", "certificate-not-valid",
	}
}
