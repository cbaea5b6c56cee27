package export

import (
	"fmt"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/shell"
	"github.com/upikit/upikit/report"
)

// ScriptName is the file that holds Script.
const ScriptName = "install.sh"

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

// Script gives the lessons as one program, which expects their files beside it.
func Script(plan report.Plan, lessons []report.Lesson) string {
	var script strings.Builder
	fmt.Fprintf(&script, `#!/usr/bin/env bash
# Installs the cluster %s by hand, with the files beside this script. Run it as root.
#
#   ./install.sh            every step, in order
#   ./install.sh STEP...    only these
#   ./install.sh remove     takes the cluster away again, with all its data
#
# It needs virsh, qemu-img, curl, jq, openssl, dnsmasq, HAProxy and Apache. It stops at the
# first command that fails, and waits without limit.
set -euo pipefail
cd "$(dirname "$0")"
%s
`, plan.Domain, Prelude)
	var steps []string
	for _, lesson := range lessons {
		body := asShell(lesson, false)
		if len(lesson.Actions) == 0 {
			body += ":\n"
		}
		// The body is not indented, which would break its here-documents.
		fmt.Fprintf(&script, "\n### %s\nstep-%s() {\n%s}\n", lesson.Title, lesson.Step, body)
		steps = append(steps, lesson.Step)
	}
	script.WriteString("\n### Take everything away, going on past what is gone already\nstep-remove() {\nset +e\n")
	for _, lesson := range slices.Backward(lessons) {
		for _, command := range lesson.Undo {
			fmt.Fprintln(&script, command)
		}
	}
	fmt.Fprintf(&script, `set -e
}

steps=(%s)
((EUID == 0)) || { echo "Run this as root." >&2; exit 4; }
(($#)) || set -- "${steps[@]}"
for step; do
  declare -F "step-$step" >/dev/null || { echo "The steps are: ${steps[*]} remove" >&2; exit 2; }
done
for step; do
  echo "==> $step" >&2
  "step-$step"
done
`, strings.Join(steps, " "))
	return script.String()
}
