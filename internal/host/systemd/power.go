package systemd

// powerText is the template of the power unit.
//
// The unit is ordered after other units but requires none, because restarting a required unit would stop the
// nodes. libvirt orders each guest's scope before virt-guest-shutdown.target, so while that target is active, the
// guests are stopped after this unit. The first ExecStop ends a start that is still running, which would otherwise
// undo the stop. The stop timeout is longer than the ten minutes that the nodes get to shut down.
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
