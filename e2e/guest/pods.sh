# shellcheck shell=bash disable=SC2154 # `build` sets the variables.
# Functions that build the files that a guest needs to run pods. They add about 80 MB, so they are included only if
# UPIKIT_RIG_PODS is set.

# make_pod_files DIRECTORY fills it with files to copy over the guest's root.
make_pod_files() (
	out=$1
	mkdir -p "$out"/{usr/bin,usr/share/rig,work}
	cd "$out/work" || exit
	# shellcheck source-path=SCRIPTDIR
	source "${BASH_SOURCE[0]%/*}/../../hack/apt.sh"
	download_containerd || { apt_get update && download_containerd; }
	dpkg -x containerd_*.deb package
	cp package/usr/bin/{containerd-shim-runc-v2,ctr} "$out/usr/bin"
	cp -L "$scheduler" "$out/usr/bin/kube-scheduler"
	pack_container_image "$out/usr/share/rig/images.tar"
	rm -rf "$out/work"
)

download_containerd() { apt-get -qq -o APT::Sandbox::User=root download containerd; }

# pack_container_image FILE writes a busybox image in the format of `docker save`.
# Its default command only sleeps, so it is also the pause image that containerd's config names.
pack_container_image() {
	local applet layer_digest
	mkdir -p layer/bin
	cp /bin/busybox layer/bin
	for applet in $(/bin/busybox --list); do
		[[ $applet == busybox ]] || ln -s busybox "layer/bin/$applet"
	done
	tar -C layer --owner=0 --group=0 -cf layer.tar bin
	layer_digest=sha256:$(sha256sum layer.tar | cut -d ' ' -f 1)
	jq -n --arg layer "$layer_digest" '{
		architecture: "amd64", os: "linux",
		config: {Env: ["PATH=/bin"], Cmd: ["sleep", "2147483647"]},
		rootfs: {type: "layers", diff_ids: [$layer]}
	}' >config.json
	jq -n '[{Config: "config.json", Layers: ["layer.tar"], RepoTags: ["localhost/busybox:rig", "localhost/pause:rig"]}]' >manifest.json
	tar -cf "$1" manifest.json config.json layer.tar
}
