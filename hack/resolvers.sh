#!/usr/bin/env bash
# Prints the path of a directory that contains systemd-resolved and NetworkManager under usr/. The rig mounts it over
# its own /usr. The packages are only unpacked, because installing either would replace this machine's resolv.conf.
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
	# Include the libraries that are missing on this machine. The rig does not need udev.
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
