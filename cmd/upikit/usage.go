package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/text/typo"
	"github.com/upikit/upikit/report"
)

// synonyms lists, for each command, the words that other tools use for it. They are not aliases:
// upikit only suggests the command. A word can belong to several commands.
var synonyms = map[string]string{
	"init":             "new config configure generate",
	"validate":         "check lint",
	"plan":             "diff preview dry-run",
	"up":               "create install apply deploy provision launch run setup resume repair",
	"status":           "ps get describe show info inspect state health top nodes",
	"list":             "ls ps get clusters",
	"stop":             "down halt shutdown poweroff off kill",
	"suspend":          "pause hibernate sleep managedsave",
	"destroy":          "rm delete del remove uninstall teardown down purge",
	"start":            "boot poweron on resume",
	"rebuild":          "reinstall recreate reset",
	"kubeconfig":       "env context",
	"credentials":      "login password passwords creds dashboard",
	"trust":            "ca cert certs certificate tls untrust",
	"oc":               "kubectl",
	"ssh":              "exec shell sh",
	"console":          "attach serial",
	"logs":             "log tail journal journalctl",
	"doctor":           "check preflight",
	"verify":           "test",
	"why":              "debug diagnose troubleshoot",
	"gather":           "must-gather bundle bugreport",
	"learn":            "tutorial",
	"wait":             "wait-for",
	"snapshot":         "snap backup",
	"node add":         "create new scale",
	"node remove":      "rm delete del destroy drain scale",
	"node restart":     "reboot resize",
	"snapshot create":  "save take add new",
	"snapshot list":    "ls get show",
	"snapshot restore": "revert rollback",
	"snapshot delete":  "rm remove del destroy",
	"releases":         "versions tags",
	"cache fill":       "pull download fetch",
	"cache list":       "ls get show",
	"cache prune":      "rm delete remove clean clear gc purge",
	"csr list":         "ls get show",
	"csr approve":      "accept sign",
}

// usageError converts an error in the command line to a usage error. For an unknown command,
// the remedy suggests the commands that the user may have meant.
func usageError(command *cobra.Command, failure *report.Error) *report.Error {
	usage := *failure
	usage.Kind = report.KindUsage
	usage.Remedy = "Run `" + command.CommandPath() + " --help` for usage."

	// cobra has no error type for an unknown command, and uses the same text for an extra argument.
	var word string
	if _, err := fmt.Sscanf(failure.Message, "unknown command %q", &word); err != nil {
		return &usage
	}
	if !command.HasSubCommands() {
		usage.Message = fmt.Sprintf("unexpected argument %q: %q takes no arguments", word, command.CommandPath())
	} else if suggestions := suggestCommands(command, word); len(suggestions) > 0 {
		usage.Remedy = "Did you mean `upikit " + strings.Join(suggestions, "` or `upikit ") + "`?\n" + usage.Remedy
	}
	return &usage
}

// suggestHelpTopics makes cobra's help command suggest commands for an unknown topic, as usageError does.
func suggestHelpTopics(help *cobra.Command) {
	showHelp := help.Run
	help.Run = func(command *cobra.Command, args []string) {
		// Find returns the deepest command that exists, also when it returns an error.
		parent, rest, _ := command.Root().Find(args)
		var suggestions []string
		if len(rest) > 0 {
			suggestions = suggestCommands(parent, rest[0])
		}
		if len(suggestions) == 0 {
			showHelp(command, args)
			return
		}
		command.PrintErrf("Unknown help topic %q. Did you mean `upikit help %s`?\n", strings.Join(args, " "), strings.Join(suggestions, "` or `upikit help "))
	}
}

// oneArgument requires exactly one argument. Its error takes the argument's name from the command's Use line.
func oneArgument(command *cobra.Command, args []string) error {
	if len(args) > 0 {
		return atMostOneArgument(command, args)
	}
	_, name, _ := strings.Cut(command.Use, " ")
	return fmt.Errorf("missing argument %s; usage: %s %[1]s", name, command.CommandPath())
}

// atMostOneArgument rejects a second argument.
func atMostOneArgument(command *cobra.Command, args []string) error {
	if len(args) <= 1 {
		return nil
	}
	_, name, _ := strings.Cut(command.Use, " ")
	return fmt.Errorf("unexpected argument %q; usage: %s %s", args[1], command.CommandPath(), name)
}

// suggestCommands returns the commands that the user may have meant by typing word after parent.
// It returns nothing if no command is close.
func suggestCommands(parent *cobra.Command, word string) []string {
	word = strings.ToLower(word)
	if parent.Name() == "node" && (word == "list" || word == "ls") {
		return []string{"status"}
	}
	// Each rule is used only if the rules before it find nothing, so `rm` suggests `destroy` and not `node remove`.
	children := visibleChildren(parent)
	if found := commandsKnownAs(word, children); len(found) > 0 {
		return found
	}
	if found := commandsKnownAs(word, visibleChildren(children...)); len(found) > 0 {
		return found
	}
	var names []string
	for _, child := range children {
		names = append(names, child.Name())
	}
	nearest := typo.Nearest(word, names)
	var similar []string
	for _, child := range children {
		if isTypoOf(word, child.Name(), nearest) {
			similar = append(similar, pathOf(child))
		}
	}
	return similar
}

func visibleChildren(parents ...*cobra.Command) []*cobra.Command {
	var children []*cobra.Command
	for _, parent := range parents {
		children = append(children, parent.Commands()...)
	}
	return slices.DeleteFunc(children, func(child *cobra.Command) bool { return child.Hidden })
}

// commandsKnownAs returns the paths of the commands that have word as their name or as a synonym.
func commandsKnownAs(word string, commands []*cobra.Command) []string {
	var paths []string
	for _, command := range commands {
		path := pathOf(command)
		if word == command.Name() || slices.Contains(strings.Fields(synonyms[path]), word) {
			paths = append(paths, path)
		}
	}
	return paths
}

// pathOf returns a command's path without the program name, such as "snapshot create".
func pathOf(command *cobra.Command) string {
	return strings.TrimPrefix(command.CommandPath(), "upikit ")
}

// isTypoOf reports whether word is the start of name, has the same letters in another order,
// or has name among its nearest names.
func isTypoOf(word, name string, nearest []string) bool {
	if slices.Equal(slices.Sorted(slices.Values([]rune(word))), slices.Sorted(slices.Values([]rune(name)))) {
		return true
	}
	if len(word) < 3 {
		// Any word this short is close to `up` or `oc`.
		return false
	}
	return strings.HasPrefix(name, word) || slices.Contains(nearest, name)
}
