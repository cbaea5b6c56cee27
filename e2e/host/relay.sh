# shellcheck shell=bash

# start_relay PROGRAM [PORT] serves the rig's status page on the real host's loopback until the calling
# shell exits, and sets UPIKIT_RIG_PAGE. `init` starts the half of the relay that runs inside the rig.
start_relay() {
	install -d "$UPIKIT_RIG_DIR/relay"
	install "$1" "$UPIKIT_RIG_DIR/relay/relay"
	read -r UPIKIT_RIG_PAGE < <(
		cd "$UPIKIT_RIG_DIR/relay" &&
			exec setsid setpriv --reuid 65534 --regid 65534 --clear-groups --pdeathsig KILL ./relay outside ${2:+"$2"} </dev/null
	) || exit 1
	export UPIKIT_RIG_PAGE
}
