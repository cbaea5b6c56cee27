# shellcheck shell=bash disable=SC2154 # `build` sets the variables.
# Functions that build the guest as a live system, and unpack iPXE to boot it.

# make_live RAW QCOW2 DIRECTORY writes kernel, initramfs.img and rootfs.img. rootfs.img is a small root file system
# followed by the disk's data, which the installer streams to the disk. The data is not compressed, because
# decompression is slow on an emulated CPU.
make_live() {
	local raw=$1 out=$3 start length
	new_system live.d
	cp -r "$guest/live/." live.d
	CGO_ENABLED=0 go build -C "$guest" -trimpath -buildvcs=false -ldflags '-s -w' -o "$PWD/live.d/usr/bin/" ./coreos-installer
	link_programs live.d
	qemu-img map --output=json "$2" | jq -r '.[] | select(.data) | "\(.start) \(.length)"' >live.d/usr/lib/disk.map
	(cd live.d && find . | cpio --quiet -o -H newc -R 0:0) >"$out/rootfs.img"

	new_root initramfs.d
	mkdir initramfs.d/{etc,proc,sys,usr/libexec}
	cp "$guest/live-init" initramfs.d/init
	cp "$guest"/root/usr/libexec/{activate,kernel}-profile initramfs.d/usr/libexec
	link_applets initramfs.d
	echo "$(stat -c %s "$out/rootfs.img") $(md5sum <"$out/rootfs.img")" >initramfs.d/etc/want-rootfs
	(cd initramfs.d && find . | cpio --quiet -o -H newc -R 0:0) >"$out/initramfs.img"

	while read -r start length; do
		dd if="$raw" bs=1M iflag=skip_bytes,count_bytes skip="$start" count="$length" status=none
	done <live.d/usr/lib/disk.map >>"$out/rootfs.img"
	cp "$packages/vmlinuz" "$out/kernel"
}

# unpack_ipxe DIRECTORY unpacks iPXE. Installing the package would add iPXE to the host's GRUB menu.
unpack_ipxe() (
	out=$1
	mkdir "$out/work"
	cd "$out/work" || exit
	# shellcheck source-path=SCRIPTDIR
	source "${BASH_SOURCE[0]%/*}/../../hack/apt.sh"
	download_ipxe || { apt_get update && download_ipxe; }
	dpkg -x ipxe_*.deb .
	cp "$(find . -type f -name ipxe.lkrn -print -quit)" "$out"
	rm -rf "$out/work"
)

download_ipxe() { apt-get -qq -o APT::Sandbox::User=root download ipxe; }
