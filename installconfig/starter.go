package installconfig

import (
	"fmt"
	"strings"
)

const starter = `# The cluster configuration for openshift-install. upikit never changes this file.
apiVersion: v1

# The API is api.okd.lab.internal, and applications are under apps.okd.lab.internal.
metadata:
  name: okd
baseDomain: lab.internal

controlPlane:
  name: master
  replicas: %d # 3, or 1 for a single node
compute:
  - name: worker
    replicas: 0 # workers.count in lab.yaml sets the number of workers

networking:
  networkType: OVNKubernetes
  clusterNetwork: # pods
    - cidr: ` + defaultPods + `
      hostPrefix: 23
  serviceNetwork:
    - ` + defaultServices + `
  # Without machineNetwork, the nodes get 192.168.100.0/24 or the next free /24.

platform:
  none: {}

# OKD needs only this placeholder. OCP needs your own pull secret.
pullSecret: '` + PlaceholderPullSecret + `'

# Public keys for the core user on every node. upikit also adds its own key.
%s
`

// Starter returns an install-config.yaml with comments, for the cluster okd.lab.internal.
func Starter(controlPlane int, sshKeys []string) []byte {
	keys := "# sshKey: ~/.ssh/id_ed25519.pub"
	if lines := distinct(strings.Split(strings.Join(sshKeys, "\n"), "\n")); len(lines) > 0 {
		keys = "sshKey: |\n  " + strings.Join(lines, "\n  ")
	}
	return fmt.Appendf(nil, starter, controlPlane, keys)
}
