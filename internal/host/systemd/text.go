package systemd

import (
	"fmt"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/upikit/upikit/report"
)

// unitText is the template of the services unit.
//
// The unit does not depend on a libvirt unit, because the monolithic and modular daemons conflict, and a host can
// switch between them. Instead the process connects to libvirt, which starts whichever daemon is installed.
// PrivateTmp is not set, because the state directory may be under /tmp.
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
	if !validInUnit(dir) {
		return "", report.Errorf(report.KindHost, "the directory %q cannot be used in a systemd unit", dir).
			WithRemedy("Set --state-dir to a path that is valid UTF-8 and has no control characters.")
	}
	path := quote(dir)
	// systemd expands variables only in command lines.
	argument := strings.ReplaceAll(path, "$", "$$")
	if u.Job == Power {
		return fmt.Sprintf(powerText, u.Owner.Cluster, u.Program(), path, argument, Unit{Owner: u.Owner}.Name()), nil
	}
	// The cache still serves images when it cannot store them, so a store that is missing or has an unusable path
	// is not an error.
	storeLine := ""
	if store := realPath(u.ImageStore); u.ImageStore != "" && validInUnit(store) {
		storeLine = "ReadWritePaths=" + quote("-"+store) + "\n"
	}
	return fmt.Sprintf(unitText, u.Owner.Cluster, u.Program(), path, argument, storeLine), nil
}

// validInUnit reports whether a path can be written in a unit file.
func validInUnit(path string) bool {
	return utf8.ValidString(path) && !strings.ContainsFunc(path, unicode.IsControl)
}

func quote(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(path) + `"`
}

// realPath resolves the symbolic links in a path. SELinux does not allow systemd to follow a link in a home
// directory, and the unit then fails to start. Trailing elements that are missing, or that this user cannot
// access, are kept unchanged.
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
