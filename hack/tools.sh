# shellcheck shell=bash
# Functions that install, under $UPIKIT_TOOLS, the programs that the distribution does not provide.

cluster_programs=(etcd kube-apiserver kube-controller-manager kube-scheduler kubelet oc)
linter_version=2.12.2
nfpm_version=2.45.2

conda_client() { command -v micromamba || command -v mamba || command -v conda; }

conda_create() {
	local prefix=$1
	shift
	say "installing $* from conda-forge"
	rm -rf "$prefix"
	"$(conda_client)" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
}

install_cluster_programs() {
	local bin=$UPIKIT_TOOLS/conda/bin program
	for program in "${cluster_programs[@]}"; do
		if [[ -x $bin/$program ]]; then
			continue
		elif conda_client >/dev/null; then
			conda_create "$UPIKIT_TOOLS/conda" kubernetes-server=1.34 kubernetes-node=1.34 openshift-cli=4.20 etcd
		elif mkdir -p "$bin" && have "$program"; then
			ln -sf "$(command -v "$program")" "$bin/$program"
		else
			download_program "$program" "$bin"
		fi
	done
}

# download_program NAME DIRECTORY downloads the official upstream release of a program.
download_program() (
	name=$1 bin=$2
	work=$(mktemp -d "$bin/.download.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	cd "$work" || exit
	case $name in
	etcd)
		download https://github.com/etcd-io/etcd/releases/download/v3.5.21 etcd-v3.5.21-linux-amd64.tar.gz SHA256SUMS
		tar -xzf ./*.tar.gz --strip-components=1
		;;
	oc)
		download https://mirror.openshift.com/pub/openshift-v4/x86_64/clients/ocp/4.20.2 openshift-client-linux-4.20.2.tar.gz sha256sum.txt
		tar -xzf ./*.tar.gz oc
		;;
	*) download https://dl.k8s.io/release/v1.34.3/bin/linux/amd64 "$name" "$name.sha256" ;;
	esac
	chmod 755 "$name"
	mv "$name" "$bin/$name"
)

# download BASE FILE SUMS downloads FILE and verifies it against SUMS, which is a checksum list or a single checksum.
download() {
	local sum
	say "downloading $1/$2"
	curl --fail --silent --show-error --location --retry 3 --remote-name-all "$1/$2" "$1/$3" ||
		die "cannot download $2: install the program or micromamba in a directory on PATH, then try again"
	sum=$(awk -v file="$2" 'NF == 1 || $2 == file { print $1 }' "$3")
	sha256sum --check --quiet <<<"$sum  $2" || die "$2 does not match its checksum in $1/$3"
}

install_linter() {
	local prefix=$UPIKIT_TOOLS/lint
	if [[ -x $prefix/bin/golangci-lint ]]; then
		return
	elif conda_client >/dev/null; then
		conda_create "$prefix" "golangci-lint=$linter_version"
	else
		say "building golangci-lint"
		GOBIN=$prefix/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$linter_version"
	fi
}

install_packager() {
	[[ ! -x $UPIKIT_TOOLS/nfpm/nfpm ]] || return 0
	say "building nFPM"
	CGO_ENABLED=0 GOBIN=$UPIKIT_TOOLS/nfpm go install -trimpath "github.com/goreleaser/nfpm/v2/cmd/nfpm@v$nfpm_version"
}
