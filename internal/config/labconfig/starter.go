package labconfig

import (
	"cmp"
	"fmt"

	"github.com/upikit/upikit/internal/assets/release"
)

const starter = `# Settings for upikit that are not part of install-config.yaml.
# Every key is optional. Relative paths start from this directory.
apiVersion: ` + apiVersion + `

# The release to install: stable, an OKD tag such as ` + release.Example + `, or an OCP version such as ` + release.ExampleOCP + `.
# A cluster keeps the release that it was created with.
release: %s

# The bootstrap node is removed once the control plane is running.
bootstrap: {cpus: 4, memory: 16Gi, disk: 120Gi}
controlPlane: {cpus: %d, memory: 16Gi, disk: 120Gi}
workers: {count: %d, cpus: 2, memory: 8Gi, disk: 120Gi}

# boot: live
# libvirt: {uri: "qemu:///system", pool: default}
# network: {subnet: 192.168.100.0/24, upstreamDNS: [192.168.1.1]}
# host: {dns: false}
# nodes:
#   control0: {memory: 24Gi, extraDisks: [100Gi], butane: [scratch.bu]}
# manifests: [extra/]
# csr: manual
# autostart: true
# storage: false
# registry: false
# users: [{name: dev, admin: true}]
# apply: [apps/]
# hooks: [{after: addons, run: ./seed.sh}]
`

// Starter returns a lab.yaml with comments. A single-node cluster gets the larger size that it needs.
func Starter(releaseName string, controlPlane, workers int) []byte {
	cpus := 4
	if controlPlane == 1 && workers == 0 {
		cpus = 8
	}
	return fmt.Appendf(nil, starter, cmp.Or(releaseName, "stable"), cpus, workers)
}
