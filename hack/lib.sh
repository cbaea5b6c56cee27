# shellcheck shell=bash
# Functions shared by the dependency scripts and the rig.

export UPIKIT_TOOLS=${UPIKIT_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/upikit-dev}
PATH=$PATH:/usr/sbin:/sbin
shopt -s inherit_errexit

say() { echo "${0##*/}: $*" >&2; }

die() {
	say "$@"
	exit 1
}

have() { command -v "$1" >/dev/null; }

as_root() {
	if ((EUID == 0)); then
		"$@"
	elif have sudo; then
		sudo "$@"
	else
		die "'$1' requires root, but sudo is not installed: run this script as root"
	fi
}

# digest FILE... prints a checksum of the contents of the files.
digest() { cat -- "$@" | cksum; }

# stamp FILE... prints the size and modification time of each file. It detects changes to large files without reading
# them.
stamp() { stat -L -c '%s %Y' -- "$@"; }

# cached NAME KEY COMMAND... prints the path of a cache directory. If there is none for KEY yet, it first runs
# `COMMAND... DIRECTORY` to fill one. Several rigs can call it at the same time.
cached() (
	local base=$UPIKIT_TOOLS/rig/$1 name=$1 entry
	entry=$base/$(sha256sum <<<"$2" | cut -c -16)
	shift 2
	mkdir -p "$base"
	exec 8>"$base.lock"
	flock 8
	if [[ ! -d $entry ]]; then
		say "building $name for the rig"
		# A recent entry may be in use by another checkout.
		find "$base" -mindepth 1 -maxdepth 1 \( -mmin +120 -o -name '*.new' \) -exec rm -rf {} +
		mkdir "$entry.new"
		"$@" "$entry.new" >&2
		mv "$entry.new" "$entry"
	fi
	touch "$entry"
	echo "$entry"
)
