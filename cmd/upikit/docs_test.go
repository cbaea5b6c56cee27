package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// readDocs returns the text of each documentation page and example, keyed by path.
func readDocs(t *testing.T) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, root := range []string{"README.md", "CONTRIBUTING.md", "docs", "examples"} {
		err := filepath.WalkDir("../../"+root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || slices.Contains([]string{".go", ".json", ".png"}, filepath.Ext(path)) {
				return err
			}
			data, err := os.ReadFile(path)
			texts[path] = string(data)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return texts
}

// extractCode returns the shell code of a file, and the upikit commands that are quoted in its prose or comments.
func extractCode(path, text string) (script string, quoted []string) {
	if strings.HasPrefix(text, "#!") {
		script = text
	}
	if filepath.Ext(path) == ".md" {
		fenced := regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
		for _, block := range fenced.FindAllStringSubmatch(text, -1) {
			if block[1] == "sh" {
				script += block[2]
			}
		}
		text = fenced.ReplaceAllString(text, "")
	}
	for _, span := range regexp.MustCompile("`((?:sudo )?upikit [^`]+)`").FindAllStringSubmatch(text, -1) {
		quoted = append(quoted, strings.ReplaceAll(span[1], "\n", " "))
	}
	return script, quoted
}

// callsIn returns the arguments of each upikit call in a script. The arguments end at a pipe, a redirection or a similar operator.
func callsIn(script string) (calls [][]string) {
	script = regexp.MustCompile(`(?m)(^|\s)#.*$`).ReplaceAllString(strings.ReplaceAll(script, "\\\n", " "), "")
	// Replace each call of a wrapper function with the body of that function.
	for _, wrapper := range regexp.MustCompile(`(?m)^(\w+)\(\) \{ (upikit .*) "\$@"; \}$`).FindAllStringSubmatch(script, -1) {
		script = strings.ReplaceAll(strings.Replace(script, wrapper[0], "", 1), wrapper[1]+" ", wrapper[2]+" ")
	}
	for _, call := range regexp.MustCompile(`(?m)(?:^|[\s(]|bin/)upikit +([^|&;<>)\\\n]*)`).FindAllStringSubmatch(script, -1) {
		calls = append(calls, strings.Fields(call[1]))
	}
	return calls
}

// parseCall parses a command line without running it. If complete is false, the line may omit arguments and flag values.
func parseCall(args []string, complete bool) error {
	root := (&app{}).root()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	command, rest, err := root.Find(args)
	if err != nil {
		return err
	}
	command.InitDefaultHelpFlag()
	err = command.ParseFlags(rest)
	if _, missingValue := errors.AsType[*pflag.ValueRequiredError](err); missingValue && !complete {
		return nil
	}
	if err != nil {
		return err
	}
	rest = command.Flags().Args()
	if complete || len(rest) > 0 {
		err = command.ValidateArgs(rest)
	}
	if complete {
		err = errors.Join(err, command.ValidateRequiredFlags())
	}
	return err
}

func TestDocumentedCommandLinesParse(t *testing.T) {
	checked := map[bool]int{}
	for path, text := range readDocs(t) {
		script, quoted := extractCode(path, text)
		for complete, code := range map[bool]string{true: script, false: strings.Join(quoted, "\n")} {
			for _, args := range callsIn(code) {
				checked[complete]++
				if err := parseCall(args, complete); err != nil {
					t.Errorf("%s: upikit %s: %v", path, strings.Join(args, " "), err)
				}
			}
		}
	}
	if checked[true] == 0 || checked[false] == 0 {
		t.Errorf("found %d calls in scripts and %d in prose", checked[true], checked[false])
	}
}

// flagNames lists the visible flags in the form that the command reference uses: "--follow", "-n, --tail".
func flagNames(set *pflag.FlagSet) (all []string) {
	set.VisitAll(func(flag *pflag.Flag) {
		switch {
		case flag.Hidden:
		case flag.Shorthand != "":
			all = append(all, fmt.Sprintf("-%s, --%s", flag.Shorthand, flag.Name))
		default:
			all = append(all, "--"+flag.Name)
		}
	})
	return all
}

func TestTheReferenceHasEveryCommandAndFlag(t *testing.T) {
	var usages []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([^`]+)` \\|").FindAllStringSubmatch(readDocs(t)["../../docs/commands.md"], -1) {
		usages = append(usages, row[1])
	}
	compare := func(what, usage string, want []string) {
		got := regexp.MustCompile(`(-\w, )?--\w[\w-]*`).FindAllString(usage, -1)
		slices.Sort(got)
		if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("docs/commands.md lists the flags %q for %s, want %q", got, what, want)
		}
	}
	var visit func(parent *cobra.Command, inherited []string)
	visit = func(parent *cobra.Command, inherited []string) {
		for _, command := range parent.Commands() {
			name := strings.TrimPrefix(command.CommandPath(), "upikit ")
			switch i := slices.IndexFunc(usages, func(usage string) bool { return strings.HasPrefix(usage+" ", name+" ") }); {
			case command.Hidden:
			case command.HasSubCommands():
				visit(command, slices.Concat(inherited, flagNames(command.PersistentFlags())))
			case i < 0:
				t.Errorf("docs/commands.md has no row for `%s`", name)
			default:
				compare(name, usages[i], slices.Concat(inherited, flagNames(command.LocalFlags())))
			}
		}
	}
	root := (&app{}).root()
	visit(root, nil)

	root.InitDefaultHelpFlag()
	shared := slices.DeleteFunc(usages, func(usage string) bool { return !strings.HasPrefix(usage, "-") })
	compare("every command", strings.Join(shared, " "), flagNames(root.LocalFlags()))
}
