# shellcheck shell=bash
# What the dependency scripts and the rig share.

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
		die "'$1' needs root, and sudo is not installed: run this as root"
	fi
}

# digest FILE... identifies files by their contents.
digest() { cat -- "$@" | cksum; }

# stamp FILE... identifies large files without reading them.
stamp() { stat -L -c '%s %Y' -- "$@"; }

# cached NAME KEY COMMAND... prints a directory that `COMMAND... DIRECTORY` has filled,
# running it only if KEY is new. Any number of rigs may ask at once.
cached() (
	local base=$UPIKIT_TOOLS/rig/$1 name=$1 entry
	entry=$base/$(sha256sum <<<"$2" | cut -c -16)
	shift 2
	mkdir -p "$base"
	exec 8>"$base.lock"
	flock 8
	if [[ ! -d $entry ]]; then
		say "building the $name"
		# A recent entry may be in use by another checkout.
		find "$base" -mindepth 1 -maxdepth 1 \( -mmin +120 -o -name '*.new' \) -exec rm -rf {} +
		mkdir "$entry.new"
		"$@" "$entry.new" >&2
		mv "$entry.new" "$entry"
	fi
	touch "$entry"
	echo "$entry"
)
