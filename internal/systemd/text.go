package systemd

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/upikit/upikit/internal/control"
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
# A link to the image cache's store, if the cache is on.
ReadWritePaths=%[5]s
PrivateDevices=yes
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
	if !utf8.ValidString(u.Dir) || strings.ContainsFunc(u.Dir, unicode.IsControl) {
		return "", report.Errorf(report.KindHost, "a systemd unit cannot name the directory %q", u.Dir).
			WithRemedy("Choose a --state-dir in UTF-8, without control characters.")
	}
	path := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(u.Dir) + `"`
	// Only a command line expands variables.
	argument := strings.ReplaceAll(path, "$", "$$")
	if u.Job == Power {
		return fmt.Sprintf(powerText, u.Owner.Cluster, u.Program(), path, argument, Unit{Owner: u.Owner}.Name()), nil
	}
	store := `"-` + path[1:len(path)-1] + control.CacheLinkSuffix + `"`
	return fmt.Sprintf(unitText, u.Owner.Cluster, u.Program(), path, argument, store), nil
}
