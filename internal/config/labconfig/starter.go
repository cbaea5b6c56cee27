package labconfig

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/config/sizing"
	"github.com/upikit/upikit/internal/warning"
)

const starter = `# Settings for upikit that are not part of install-config.yaml.
# Every key is optional. Relative paths start from this directory.
apiVersion: ` + apiVersion + `

# The release to install: stable, a version such as "` + release.ExampleSeries + `", an OKD tag such as ` + release.Example + `,
# or an OCP version such as ` + release.ExampleOCP + `. Changing it does not upgrade a cluster.
release: %s

%s

# A CA that this host keeps signs the certificate of the console and the other routes.
# Run "sudo upikit trust" once, and your browser trusts it after every rebuild.
tls: {ca: host}

# libvirt: {uri: "qemu:///system", pool: default}
# network: {subnet: 192.168.100.0/24, upstreamDNS: [192.168.1.1]}
# host: {dns: false}
# ntp: [192.168.1.1]
# pools: {infra: {count: 2, memory: 12Gi}}
# nodes:
#   control0: {hostname: master-0, memory: 24Gi, extraDisks: [100Gi], butane: [scratch.bu]}
# manifests: [extra/]
# csr: manual
# autostart: true
# storage: false
# registry: false
# users: [{name: dev, admin: true}]
# apply: [apps/]
# hooks: [{after: addons, run: ./seed.sh}]
`

// Starter returns a lab.yaml with comments, for a cluster of that size.
func Starter(releaseName string, size sizing.Size) []byte {
	comment := "# The bootstrap node is removed once the control plane is running."
	if size.InPlace() {
		comment = "# The node is installed in place, without a bootstrap node."
	}
	lines := append([]string{comment}, size.Settings()...)
	if size.BelowMinimum() {
		lines = append(lines, "", "# To fit on the host, some nodes have less memory than OKD's documented minimum.",
			fmt.Sprintf("acceptWarnings: [%s]", warning.Undersized))
	}
	return fmt.Appendf(nil, starter, cmp.Or(releaseName, "stable"), strings.Join(lines, "\n"))
}
