# shellcheck shell=bash
# Where named rigs are kept, and what anyone may ask about them. Its user has sourced hack/lib.sh.

# Not /var/tmp, which hosts clear out, and not /var/lib, which a rig overlays.
default_rigs=/var/opt/upikit-rig
rigs=$(realpath -m -- "${UPIKIT_RIG_HOME:-$default_rigs}")
format='upikit-rig 1'

# Bash's ranges follow the locale, and can take in capitals.
is_name() (
	LC_ALL=C
	[[ $1 =~ ^[a-z0-9][a-z0-9-]{0,31}$ ]]
)

# runs NAME goes by the lock, which the rig's processes hold for as long as they live.
runs() { [[ -f $rigs/$1/lock ]] && ! flock --shared --nonblock 5 5<"$rigs/$1/lock"; }

# check_rig NAME refuses a directory that this version did not make.
check_rig() {
	local dir=$rigs/$1 found=
	[[ -e $dir || -L $dir ]] || die "there is no rig named $1: --list shows those that exist"
	[[ -L $dir || ! -f $dir/format ]] || found=$(<"$dir/format")
	case $found in
	"$format") ;;
	'upikit-rig '*) die "the rig $1 has another format: use the checkout that made it" ;;
	*) die "$dir is not a rig, so it is left alone: choose another name" ;;
	esac
}

list_rigs() {
	local dir name state page row='%-16s %-8s %-23s %s\n'
	# shellcheck disable=SC2059 # The format is the constant above.
	printf "$row" NAME STATE PAGE FILES
	for dir in "$rigs"/*; do
		name=${dir##*/} state=stopped page=-
		{ is_name "$name" && [[ ! -L $dir ]] && grep -qs '^upikit-rig ' "$dir/format"; } || continue
		if runs "$name"; then
			state=starting
			[[ ! -e $dir/ready ]] || state=running page=$(<"$dir/ready")
		fi
		# shellcheck disable=SC2059 # The same.
		printf "$row" "$name" "$state" "$page" "$dir/work"
	done
}
