package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/diagnose/doctor"
)

func fullRoot() *cobra.Command {
	root := (&app{}).root()
	addBuiltinCommands(root)
	return root
}

func allCommands(command *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{command}
	for _, child := range command.Commands() {
		all = append(all, allCommands(child)...)
	}
	return all
}

func TestEveryCommandHasADescriptionAndWorkingExamples(t *testing.T) {
	for _, command := range allCommands(fullRoot()) {
		path := command.CommandPath()
		if !regexp.MustCompile(`^[A-Z].{8,62}[^.]$`).MatchString(command.Short) {
			t.Errorf("%s: the description %q must be one short phrase without a final period", path, command.Short)
		}
		text := command.Example
		// cobra writes the long descriptions of the completion commands.
		if !strings.HasPrefix(path, "upikit completion") {
			text += "\n" + command.Long
		}
		for line := range strings.SplitSeq(text, "\n") {
			if len(line) > 80 {
				t.Errorf("%s: %q is longer than 80 columns", path, line)
			}
		}
		showsItself := false
		for _, args := range callsIn(command.Example) {
			called := checkExample(t, args)
			showsItself = showsItself || strings.HasPrefix(called+" ", path+" ")
		}
		if !showsItself {
			t.Errorf("%s has no example that calls it", path)
		}
	}
}

// checkExample parses an example without running it, and returns the path of the command that it calls.
func checkExample(t *testing.T, args []string) string {
	t.Helper()
	if err := parseCall(args, true); err != nil {
		t.Errorf("upikit %s: %v", strings.Join(args, " "), err)
	}
	validValues := map[string][]string{
		"--until":      cluster.StepIDs(),
		"explain":      append(cluster.StepIDs(), "dns"), // TestExplainAcceptsTopics checks this topic.
		"--skip-check": doctor.SkippableNames(),
		"--release":    {release.Example, release.ExampleSeries, release.ExampleOCP},
	}
	for i := 1; i < len(args); i++ {
		if valid, known := validValues[args[i-1]]; known && !slices.Contains(valid, args[i]) {
			t.Errorf("upikit %s: %q is not one of %v", strings.Join(args, " "), args[i], valid)
		}
	}
	called, _, _ := fullRoot().Find(args)
	return called.CommandPath()
}

func TestUpHelpListsEveryStepInOrder(t *testing.T) {
	var out strings.Builder
	root := fullRoot()
	root.SetOut(&out)
	up, _, err := root.Find([]string{"up"})
	if err != nil {
		t.Fatal(err)
	}
	if err := up.Help(); err != nil {
		t.Fatal(err)
	}
	help := strings.Join(strings.Fields(out.String()), " ")
	if want := strings.Join(cluster.StepIDs(), ", "); !strings.Contains(help, want) {
		t.Errorf("the help does not contain %q:\n%s", want, &out)
	}
}

func TestSuggestionsForUnknownCommands(t *testing.T) {
	for typed, want := range map[string]string{
		// Command names from other tools.
		"ls": "list", "rm": "destroy", "delete": "destroy", "create": "up", "install": "up",
		"down": "destroy, stop", "ps": "status, list", "log": "logs", "exec": "ssh", "kubectl": "oc",
		"node rm": "node remove", "node ls": "status", "snapshot ls": "snapshot list", "cache clean": "cache prune",
		// A subcommand without its parent.
		"restore": "snapshot restore", "prune": "cache prune", "reboot": "node restart", "approve": "csr approve",
		// Typing errors.
		"pla": "plan", "stauts": "status", "desrtoy": "destroy", "LIST": "list", "pu": "up",
		"snapshots": "snapshot", "kubconfg": "kubeconfig", "snapshot restor": "snapshot restore",
		// Nothing is close, or the close command is hidden.
		"cd": "", "cp": "", "x": "", "xyzzy": "", "import": "", "csr deny": "", "mann": "", "host": "",
	} {
		words := strings.Fields(typed)
		parent, _, err := fullRoot().Find(words[:len(words)-1])
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(suggestCommands(parent, words[len(words)-1]), ", "); got != want {
			t.Errorf("upikit %s suggests %q, want %q", typed, got, want)
		}
	}
}

func TestEverySynonymBelongsToACommand(t *testing.T) {
	commands := allCommands(fullRoot())
	for path := range synonyms {
		if !slices.ContainsFunc(commands, func(c *cobra.Command) bool { return pathOf(c) == path }) {
			t.Errorf("there is no command %q", path)
		}
	}
}

func TestHelpSuggestsATopic(t *testing.T) {
	for line, want := range map[string]string{
		"help ls":          "Did you mean `upikit help list`?",
		"help snapshot ls": "Did you mean `upikit help snapshot list`?",
		"help zzzzz":       "Unknown help topic",
		"help up":          "Install the cluster.",
	} {
		var out strings.Builder
		root := fullRoot()
		root.SetArgs(strings.Fields(line))
		root.SetOut(&out)
		root.SetErr(&out)
		if err := root.Execute(); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%s: got %v and:\n%s", line, err, &out)
		}
	}
}
