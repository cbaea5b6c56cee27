package systemd

// The unit only follows others, and requires none: a restart of a required unit would stop the nodes.
// libvirt orders each guest's scope before virt-guest-shutdown.target, so with that target active the
// guests outlive this unit. A start that is still under way is ended first, or it would undo the stop.
// The time limit is above the ten minutes that the nodes get.
const powerText = `# upikit up writes this file, and upikit destroy removes it. Put changes in a drop-in.
[Unit]
Description=Start and stop of cluster %[1]s with the host
Wants=virt-guest-shutdown.target
After=network.target time-sync.target
After=libvirtd.socket virtqemud.socket virtnetworkd.socket virtstoraged.socket virtlogd.socket
After=libvirtd.service virtqemud.service virtnetworkd.service virtstoraged.service virtlogd.service
After=virt-guest-shutdown.target libvirt-guests.service %[5]s
RequiresMountsFor=%[3]s

[Service]
Type=simple
RemainAfterExit=yes
ExecStart=-%[2]s host-event boot --state-dir %[4]s --cluster %[1]s
ExecStop=-/bin/sh -c '[ -z "$$MAINPID" ] || kill "$$MAINPID"'
ExecStop=%[2]s host-event shutdown --state-dir %[4]s --cluster %[1]s
TimeoutStopSec=11min
OOMPolicy=continue
SyslogIdentifier=upikit

[Install]
WantedBy=multi-user.target
`
