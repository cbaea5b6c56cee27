#!/usr/bin/env bash
# Installs the rig's dependencies and the extra packages that `make bench` needs. It does not start or enable any
# daemon.
set -euo pipefail
hack=$(dirname "$(readlink -f "$0")")
# shellcheck source-path=SCRIPTDIR
{
	source "$hack/lib.sh"
	source "$hack/apt.sh"
}

packages=(dnsperf docker-registry wrk)

"$hack/deps.sh" rig
exec 9>"$UPIKIT_TOOLS/deps.lock"
flock 9
apt_install_without_daemons "${packages[@]}"
