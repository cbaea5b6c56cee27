# shellcheck shell=bash
# Functions that build or download the third-party parts of the guest. Each fills the directory that it is given.

ignition_version=2.24.0
modules=(virtio_pci virtio_blk virtio_net virtio_rng virtio_balloon qemu_fw_cfg button evdev)

# build_ignition builds Ignition from source. The distribution's version is too old for the configs that Butane
# writes.
build_ignition() {
	local main=github.com/coreos/ignition/v2/internal
	say "building Ignition takes a few minutes; the result is cached for later runs"
	GOBIN=$1 CGO_ENABLED=1 go install \
		-ldflags "-s -w -X $main/distro.selinuxRelabel=false -X $main/version.Raw=$ignition_version" "$main@v$ignition_version"
	mv "$1/internal" "$1/ignition"
}

# unpack_packages unpacks the kernel and the container runtime. Installing them would change the host.
unpack_packages() (
	out=$1
	mkdir -p "$out"/{bin,work/usr/lib}
	cd "$out/work" || exit
	# shellcheck source-path=SCRIPTDIR
	source "${BASH_SOURCE[0]%/*}/../../hack/apt.sh"
	download_packages || { apt_get update && download_packages; }
	for package in *.deb; do dpkg -x "$package" .; done
	cp boot/vmlinuz-* "$out/vmlinuz"
	cp usr/bin/containerd usr/sbin/runc "$out/bin"
	if [[ -d lib ]]; then cp -rl lib/. usr/lib; else ln -s usr/lib lib; fi
	copy_modules "$(basename lib/modules/*)" "$out"
	rm -rf "$out/work"
)

# Debian's cloud kernel is one package; Ubuntu's virtual kernel has its modules in a second package.
download_packages() {
	local image
	image=$(apt-cache depends linux-image-cloud-amd64 linux-image-virtual 2>/dev/null | grep -om1 'linux-image-[0-9].*') || return
	# shellcheck disable=SC2046 # No name has a space.
	apt-get -qq -o APT::Sandbox::User=root download containerd runc "$image" \
		$(apt-cache depends "$image" | grep -oP 'Depends: \Klinux-(modules|binary)-[0-9].*')
}

# copy_modules VERSION DIRECTORY copies the modules that the guest loads and their dependencies, uncompressed.
copy_modules() {
	local target=$2/lib/modules/$1 path name
	mkdir -p "$target"
	depmod -b . "$1"
	modprobe -C /dev/null -d . -S "$1" --show-depends -a "${modules[@]}" | awk '$1 == "insmod" { print $2 }' | while read -r path; do
		name=${path##*/}
		case $name in
		*.xz) xz -dc "$path" ;;
		*.zst) zstd -dc "$path" ;;
		*) cat "$path" ;;
		esac >"$target/${name%.ko*}.ko"
	done
	cp "lib/modules/$1"/modules.{builtin*,order} "$target"
	depmod -b "$2" "$1"
	rm -f "$target"/*.bin "$target"/modules.{order,builtin.modinfo}
}
