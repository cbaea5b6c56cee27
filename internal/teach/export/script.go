package export

import (
	"fmt"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/report"
)

const scriptName = "install.sh"

// Prelude is what every lesson expects of a root shell in the working directory.
const Prelude = `umask 077; export PATH="$PWD/bin:$PATH" KUBECONFIG="$PWD/kubeconfig" LIBVIRT_DEFAULT_URI=qemu:///system`

// Paste gives a lesson as text that can be pasted whole into bash: the prose is comments, and the files are here-documents.
func Paste(lesson report.Lesson) string { return asShell(lesson, true) }

func asShell(lesson report.Lesson, withFiles bool) string {
	parts := []string{shell.Comment(lesson.Why)}
	for _, action := range lesson.Actions {
		lines := []string{shell.Comment(action.Purpose)}
		for _, file := range action.Files {
			if withFiles {
				lines = append(lines, shell.Sprintf("cat >%s <<'END'", file.Name), strings.TrimSuffix(file.Content, "\n"), "END")
			}
		}
		parts = append(parts, strings.Join(append(lines, action.Commands...), "\n"))
	}
	return strings.Join(parts, "\n\n") + "\n"
}

// script gives the lessons as one program, which expects their files beside it.
func script(record state.Record, lessons []report.Lesson) string {
	var text strings.Builder
	fmt.Fprintf(&text, `#!/usr/bin/env bash
# Installs the cluster %s by hand, with the files beside this script. Run it as root.
#
#   ./install.sh            every step, in order
#   ./install.sh STEP...    only these
#   ./install.sh remove     takes the cluster away again, with all its data
#
# It needs virsh, qemu-img, curl, jq, openssl, dnsmasq, HAProxy and Apache, and htpasswd to add users.
# It stops at the first command that fails, and waits without limit.
# Read SECRETS.txt before you share this folder.
set -euo pipefail
cd "$(dirname "$0")"
%s
`, record.Plan.Domain, Prelude)
	text.WriteString(nameCheck(record))
	var steps []string
	for _, lesson := range lessons {
		body := asShell(lesson, false)
		if len(lesson.Actions) == 0 {
			body += ":\n"
		}
		// The body is not indented, which would break its here-documents.
		fmt.Fprintf(&text, "\n### %s\nstep-%s() {\n%s}\n", lesson.Title, lesson.Step, body)
		steps = append(steps, lesson.Step)
	}
	text.WriteString("\n### Take everything away, going on past what is gone already\nstep-remove() {\ncheck-names\nset +e\n")
	for _, lesson := range slices.Backward(lessons) {
		for _, command := range lesson.Undo {
			fmt.Fprintln(&text, command)
		}
	}
	fmt.Fprintf(&text, `set -e
}

steps=(%s)
((EUID == 0)) || { echo "Run this as root." >&2; exit 4; }
if (($# == 0)); then
  check-names
  set -- "${steps[@]}"
fi
for step; do
  declare -F "step-$step" >/dev/null || { echo "The steps are: ${steps[*]} remove" >&2; exit 2; }
done
for step; do
  echo "==> $step" >&2
  "step-$step"
done
`, strings.Join(steps, " "))
	return text.String()
}

// nameCheck defines check-names. The script's network and machines have the same names as those of the
// cluster that it was exported from, so on that host `install.sh remove` would otherwise delete them.
func nameCheck(record state.Record) string {
	var checks []string
	if record.Plan.NAT() {
		checks = append(checks, shell.Sprintf("check-name net-dumpxml %s", record.Names().Network()))
	}
	for _, node := range record.Plan.Nodes {
		if !node.External {
			checks = append(checks, shell.Sprintf("check-name dumpxml %s", record.Names().Domain(node.Name)))
		}
	}
	if len(checks) == 0 {
		return "\n### This script makes nothing in libvirt\ncheck-names() { :; }\n"
	}
	return fmt.Sprintf(`
### Stop if libvirt has another cluster with the same name. This script's objects carry the id %[1]s.
check-name() { # VIRSH-COMMAND NAME
local xml
if xml=$(virsh "$1" "$2" 2>/dev/null) && [[ $xml != *%[1]s* ]]; then
  echo "libvirt already has $2, and this script did not make it. Nothing was changed." >&2
  echo "Run the script on another host, or remove that cluster first. If upikit made it: sudo upikit destroy" >&2
  exit 4
fi
}
check-names() {
%[2]s
}
`, record.ID, strings.Join(checks, "\n"))
}
