# shellcheck shell=bash
# The location of named rigs, and functions that inspect them without root. Source hack/lib.sh before this file.

# The default is not in /var/tmp, which hosts clean up, or in /var/lib, which a rig covers with an overlay.
default_rigs=/var/opt/upikit-rig
rigs=$(realpath -m -- "${UPIKIT_RIG_HOME:-$default_rigs}")
format='upikit-rig 1'

# is_name NAME checks a rig's name. It uses the C locale, because in other locales [a-z] can match capital letters.
is_name() (
	LC_ALL=C
	[[ $1 =~ ^[a-z0-9][a-z0-9-]{0,31}$ ]]
)

# is_running NAME checks the rig's lock, which its processes hold until they exit.
is_running() { [[ -f $rigs/$1/lock ]] && ! flock --shared --nonblock 5 5<"$rigs/$1/lock"; }

# check_rig NAME exits with an error unless the directory is a rig in this version's format.
check_rig() {
	local dir=$rigs/$1 found=
	[[ -e $dir || -L $dir ]] || die "there is no rig named $1: run 'e2e/rig --list' to list the rigs"
	[[ -L $dir || ! -f $dir/format ]] || found=$(<"$dir/format")
	case $found in
	"$format") ;;
	'upikit-rig '*) die "the rig $1 has an unsupported format: use the version of e2e/rig that created it" ;;
	*) die "$dir is not a rig, so it was not changed: choose another name" ;;
	esac
}

list_rigs() {
	local dir name state page row='%-16s %-8s %-23s %s\n'
	# shellcheck disable=SC2059 # The format is the constant above.
	printf "$row" NAME STATE PAGE FILES
	for dir in "$rigs"/*; do
		name=${dir##*/}
		state=stopped
		page=-
		{ is_name "$name" && [[ ! -L $dir ]] && grep -qs '^upikit-rig ' "$dir/format"; } || continue
		if is_running "$name"; then
			state=starting
			if [[ -e $dir/ready ]]; then
				state=running
				page=$(<"$dir/ready")
			fi
		fi
		# shellcheck disable=SC2059 # The format is the constant above.
		printf "$row" "$name" "$state" "$page" "$dir/work"
	done
}
