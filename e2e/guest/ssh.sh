# shellcheck shell=bash
# Functions that unpack the guest's SSH server. Installing the package would start a server on the host.

unpack_ssh() (
	out=$1
	mkdir -p "$out"/{bin,lib,work}
	cd "$out/work" || exit
	# shellcheck source-path=SCRIPTDIR
	source "${BASH_SOURCE[0]%/*}/../../hack/apt.sh"
	download_ssh || { apt_get update && download_ssh; }
	for package in *.deb; do dpkg -x "$package" .; done
	cp usr/sbin/dropbear "$out/bin"
	cp -L usr/lib/*/lib*.so.* "$out/lib"
	# All guests share these host keys, because generating keys is slow on an emulated CPU. An RSA key is needed
	# because Dropbear offers RSA even if it has no such key.
	for type in ed25519 rsa; do LD_LIBRARY_PATH=$out/lib usr/bin/dropbearkey -t $type -f "$out/ssh-host-key.$type" &>/dev/null; done
	rm -rf "$out/work"
)

download_ssh() { apt-get -qq -o APT::Sandbox::User=root download dropbear-bin libtomcrypt1 libtommath1 libgmp10; }
