#!/usr/bin/env bash
# Prints a directory whose usr/ holds systemd-resolved and NetworkManager, for the rig to lay over its own.
# They are unpacked, because installing either takes over this machine's resolv.conf.
set -euo pipefail
hack=$(dirname "$(readlink -f "$0")")
# shellcheck source-path=SCRIPTDIR
{
	source "$hack/lib.sh"
	source "$hack/apt.sh"
}

unpack() {
	local packages archive
	cd "$1"
	# With the libraries that this machine lacks. udev is of no use in the rig.
	mapfile -t packages < <(apt-get --simulate --no-install-recommends install systemd-resolved network-manager |
		awk '$1 == "Inst" && $2 != "udev" { print $2 }')
	download() { apt-get -q download systemd-resolved network-manager "${packages[@]}"; }
	download || { apt_get update && download; }
	mkdir -p usr/{bin,lib,sbin}
	ln -s usr/{bin,lib,sbin} .
	for archive in *.deb; do
		dpkg-deb --fsys-tarfile "$archive" | tar -x --keep-directory-symlink
		rm "$archive"
	done
}

cached resolvers "$(digest "$0") $(dpkg-query -W systemd)" unpack
