package teach

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/config/plan"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps"
	"github.com/upikit/upikit/internal/teach/export"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/report"
)

var update = flag.Bool("update", false, "rewrite docs/walkthrough.md")

const walkthroughHead = `# The install by hand

This page shows the steps of ´upikit up´ for the default cluster, which has three control plane nodes and two workers.
´upikit explain´ prints the same text. The page is generated: to update it, run
´go test ./internal/teach -run Walkthrough -update´. To get the commands with your own cluster's names and addresses, use
[´explain´, ´learn´ or ´export´](teaching.md).

Run the commands as root, in a directory that ´upikit export --out´ has created. Run this line first:

´´´sh
%s
´´´
`

func TestWalkthroughIsCurrent(t *testing.T) {
	install, _ := installconfig.Parse("install-config.yaml", []byte("{apiVersion: v1, baseDomain: lab.internal, metadata: {name: okd}, platform: {none: {}}}"))
	built, findings := plan.Build(plan.Input{Install: install})
	if report.HasErrors(findings) {
		t.Fatal(findings)
	}
	record := state.Record{ID: "0a1b2c3d", Plan: built, Libvirt: state.Libvirt{URI: "qemu:///system", Pool: "default"}}
	course, err := FreshCourse(t.Context(), steps.Env{Backends: steps.RealBackends()}, record, config.Inputs{Install: install, Lab: labconfig.Default()}, new(release.Store))
	if err != nil {
		t.Fatal(err)
	}
	page := fmt.Sprintf(strings.ReplaceAll(walkthroughHead, "´", "`"), export.Prelude)
	for i, tutorial := range course.Tutorials {
		page += fmt.Sprintf("\n## %d. %s (`%s`)\n", i+1, tutorial.Title, tutorial.ID) + asMarkdown(tutorial.Lesson)
	}
	const path = "../../docs/walkthrough.md"
	if *update {
		if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	stored, _ := os.ReadFile(path)
	if diff := cmp.Diff(string(stored), page); diff != "" {
		t.Errorf("%s is out of date; run this test with -update:\n%s", path, diff)
	}
}

// asMarkdown renders a lesson. It shows only one machine of each role, because the others differ only in their names.
func asMarkdown(lesson report.Lesson) string {
	prose := func(text string) string {
		return strings.NewReplacer("\n# ", "\n", "<metadata>", "`<metadata>`", "*.apps", "`*.apps`").Replace("\n"+shell.Comment(text)) + "\n"
	}
	text := prose(lesson.Why)
	machines := 0
	for _, action := range lesson.Actions {
		if strings.HasPrefix(action.Purpose, "Create and start") {
			machines++
			if machines > 1 {
				text += "\nDo the same with `" + action.Files[0].Name + "`.\n"
				continue
			}
		}
		text += prose(action.Purpose)
		for _, file := range action.Files {
			text += fmt.Sprintf("\n<details><summary>%s</summary>\n\n```%s\n%s```\n\n</details>\n", file.Name, filepath.Ext(file.Name)[1:], file.Content)
		}
		text += "\n```sh\n" + strings.Join(action.Commands, "\n") + "\n```\n"
	}
	return text
}
