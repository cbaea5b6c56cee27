#!/usr/bin/env bash
# install.sh PROGRAM PREFIX installs upikit in PREFIX/bin, and makes sure that `sudo upikit` finds it.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$(readlink -f "$0")")/lib.sh"
target=$2/bin/upikit
link=/usr/bin/upikit

as_root install -D "$1" "$target"
have sudo || exit 0

# sudo has its own search path, secure_path. On RHEL and its rebuilds, it does not include /usr/local/bin.
found=$(sudo sh -c 'command -v upikit' || true)
if [[ $found -ef $target ]]; then
	exit 0
elif [[ -n $found ]]; then
	say "'sudo upikit' runs another copy, $found. Delete that copy, or run 'sudo $target'."
elif [[ $2 -ef /usr/local && ! -e $link && ! -L $link ]]; then
	as_root ln -s "$target" "$link"
	say "sudo does not search $2/bin, so $link now links to $target"
else
	# Other prefixes may be writable without root, so it is not safe to link to them from root's search path.
	say "sudo does not search $2/bin, so run 'sudo $target' instead of 'sudo upikit'"
fi
