package addons

import (
	"fmt"
	"strings"
)

const (
	// volumeRoot is under /var, which is writable on CoreOS. Ignition labels it for SELinux, and the
	// runtime relabels a local volume for the pod that mounts it, as it does not a hostPath.
	volumeRoot = "/var/lib/upikit/volumes"
	// directories is how many claims a node can serve in its life, since none is used twice.
	directories = 100

	// Any pod's user can write to its own volume, and no user of the node can reach one.
	rootMode, volumeMode = 0o700, 0o777
)

// Directories is the Ignition config that makes a node's volume directories.
func Directories() []byte {
	entries := []string{fmt.Sprintf(`{"path":%q,"mode":%d}`, volumeRoot, rootMode)}
	for number := range directories {
		entries = append(entries, fmt.Sprintf(`{"path":"%s/%d","mode":%d}`, volumeRoot, number, volumeMode))
	}
	return fmt.Appendf(nil, `{"ignition":{"version":"3.2.0"},"storage":{"directories":[%s]}}`, strings.Join(entries, ","))
}

// DirectoriesByHand is a command that prints the same bytes.
func DirectoriesByHand() string {
	return fmt.Sprintf(`jq -ncj '{ignition: {version: "3.2.0"}, storage: {directories: [
  {path: %[1]q, mode: %[2]d}, (range(%[3]d) | {path: "%[1]s/\(.)", mode: %[4]d})]}}'`, volumeRoot, rootMode, directories, volumeMode)
}
