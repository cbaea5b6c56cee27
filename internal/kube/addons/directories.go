package addons

import (
	"fmt"
	"strings"
)

const (
	// volumeRoot is under /var, which is writable on CoreOS. Ignition sets its SELinux label. The container
	// runtime relabels a local volume for the pod that mounts it, which it does not do for a hostPath volume.
	volumeRoot = "/var/lib/upikit/volumes"
	// directoriesPerNode is how many claims a node can serve in its lifetime, because a directory is never reused.
	directoriesPerNode = 100

	// A pod can write to its volume as any user, but ordinary users on the node cannot reach the volumes.
	rootMode   = 0o700
	volumeMode = 0o777
)

// Directories returns the Ignition config that creates a node's volume directories.
func Directories() []byte {
	entries := []string{fmt.Sprintf(`{"path":%q,"mode":%d}`, volumeRoot, rootMode)}
	for number := range directoriesPerNode {
		entries = append(entries, fmt.Sprintf(`{"path":"%s/%d","mode":%d}`, volumeRoot, number, volumeMode))
	}
	return fmt.Appendf(nil, `{"ignition":{"version":"3.2.0"},"storage":{"directories":[%s]}}`, strings.Join(entries, ","))
}

// DirectoriesCommand returns a shell command that prints the same bytes as Directories.
func DirectoriesCommand() string {
	return fmt.Sprintf(`jq -ncj '{ignition: {version: "3.2.0"}, storage: {directories: [
  {path: %[1]q, mode: %[2]d}, (range(%[3]d) | {path: "%[1]s/\(.)", mode: %[4]d})]}}'`, volumeRoot, rootMode, directoriesPerNode, volumeMode)
}
