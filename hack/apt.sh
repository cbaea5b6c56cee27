# shellcheck shell=bash
# Functions that install Debian and Ubuntu packages.

policy=/usr/sbin/policy-rc.d

apt_missing() {
	local installed package
	installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
	for package; do
		[[ $installed$'\n' == *"installed $package"$'\n'* && $installed$'\n' != *"-installed $package"$'\n'* ]] || echo "$package"
	done
}

apt_get() {
	as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get -q -o DPkg::Lock::Timeout=300 "$@" >&2
}

apt_install() {
	local missing
	mapfile -t missing < <(apt_missing "$@")
	((${#missing[@]})) || return 0
	say "installing ${missing[*]}"
	apt_get update
	apt_get install -y --no-install-recommends "${missing[@]}"
}

# apt_install_without_daemons PACKAGE... installs packages, but does not start or enable their daemons as Debian
# normally does. policy-rc.d prevents the start. Deleting the links that the install added disables them again.
apt_install_without_daemons() (
	[[ -n $(apt_missing "$@") ]] || return 0
	links=$(boot_links)
	if [[ -e $policy || -L $policy ]]; then as_root mv -n "$policy" "$policy.before-upikit"; fi
	trap 'restore_daemon_policy "$links"' EXIT
	printf '#!/bin/sh\nexit 101\n' | as_root tee "$policy" >/dev/null
	as_root chmod 755 "$policy"
	apt_install "$@"
)

restore_daemon_policy() {
	local link
	as_root rm -f "$policy"
	if [[ -e $policy.before-upikit || -L $policy.before-upikit ]]; then as_root mv "$policy.before-upikit" "$policy"; fi
	comm -13 <(echo "$1") <(boot_links) | while read -r link; do as_root rm -f "$link"; done
}

# boot_links lists the links that can start a daemon. These include the aliases named dbus-org.*, which let any D-Bus
# client start it.
boot_links() {
	find /etc/systemd/system /etc/rc?.d -type l \( -path '*.wants/*' -o -path '*.requires/*' -o -name 'S[0-9]*' -o -name 'dbus-org.*' \) 2>/dev/null | sort || true
}
