package systemd

import (
	"fmt"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/upikit/upikit/report"
)

// The unit wants no libvirt unit, because the two kinds of libvirt conflict and a host can change kind.
// The process connects instead, which starts whichever is there. It has no private /tmp, where a state directory may be.
const unitText = `# upikit up writes this file, and upikit destroy removes it. Put changes in a drop-in.
[Unit]
Description=DNS, load balancer and Ignition server of cluster %[1]s
After=network.target systemd-resolved.service
Before=libvirt-guests.service
RequiresMountsFor=%[3]s
StartLimitIntervalSec=0

[Service]
ExecStart=%[2]s serve --supervised --run-dir %[4]s
Restart=always
RestartSec=2
TimeoutStopSec=10
SyslogIdentifier=upikit
UMask=0077

# The process makes its network namespace and opens its ports, then gives up root and all of these.
CapabilityBoundingSet=CAP_SYS_ADMIN CAP_NET_ADMIN CAP_NET_BIND_SERVICE CAP_SETUID CAP_SETGID CAP_DAC_READ_SEARCH
NoNewPrivileges=yes
ProtectSystem=strict
ProtectHome=read-only
ReadWritePaths=%[3]s
%[5]sPrivateDevices=yes
ProtectClock=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectProc=invisible
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
RestrictNamespaces=net
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
MemoryDenyWriteExecute=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallErrorNumber=EPERM

[Install]
WantedBy=multi-user.target
`

func (u Unit) text() (string, error) {
	dir := realPath(u.Dir)
	if !canName(dir) {
		return "", report.Errorf(report.KindHost, "a systemd unit cannot name the directory %q", dir).
			WithRemedy("Choose a --state-dir in UTF-8, without control characters.")
	}
	path := quote(dir)
	// Only a command line expands variables.
	argument := strings.ReplaceAll(path, "$", "$$")
	if u.Job == Power {
		return fmt.Sprintf(powerText, u.Owner.Cluster, u.Program(), path, argument, Unit{Owner: u.Owner}.Name()), nil
	}
	// The cache passes images through if it cannot write, so a store that is missing or cannot be named stops nothing.
	storeLine := ""
	if store := realPath(u.ImageStore); u.ImageStore != "" && canName(store) {
		storeLine = "ReadWritePaths=" + quote("-"+store) + "\n"
	}
	return fmt.Sprintf(unitText, u.Owner.Cluster, u.Program(), path, argument, storeLine), nil
}

func canName(path string) bool {
	return utf8.ValidString(path) && !strings.ContainsFunc(path, unicode.IsControl)
}

func quote(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(path) + `"`
}

// realPath resolves the symbolic links in a path. SELinux does not let systemd follow a link in a home
// directory, and the unit then fails to start. An end that is missing, or closed to this user, stays as it is.
func realPath(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(realPath(parent), filepath.Base(path))
}
