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

// manualTexts reads the pages and the examples, by path.
func manualTexts(t *testing.T) map[string]string {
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

// codeIn separates what a shell would run from what is quoted in prose or in a comment.
func codeIn(path, text string) (script string, quoted []string) {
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

// callsIn gives the arguments of each call of upikit. They end at a pipe, a redirection or the like.
func callsIn(script string) (calls [][]string) {
	script = regexp.MustCompile(`(?m)(^|\s)#.*$`).ReplaceAllString(strings.ReplaceAll(script, "\\\n", " "), "")
	// A function that passes its arguments on stands for its body.
	for _, wrapper := range regexp.MustCompile(`(?m)^(\w+)\(\) \{ (upikit .*) "\$@"; \}$`).FindAllStringSubmatch(script, -1) {
		script = strings.ReplaceAll(strings.Replace(script, wrapper[0], "", 1), wrapper[1]+" ", wrapper[2]+" ")
	}
	for _, call := range regexp.MustCompile(`(?m)(?:^|[\s(]|bin/)upikit +([^|&;<>)\\\n]*)`).FindAllStringSubmatch(script, -1) {
		calls = append(calls, strings.Fields(call[1]))
	}
	return calls
}

// parseCall runs nothing. A call that is only quoted may leave out what it is not about.
func parseCall(args []string, whole bool) error {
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
	if _, bare := errors.AsType[*pflag.ValueRequiredError](err); bare && !whole {
		return nil
	} else if err != nil {
		return err
	}
	if rest = command.Flags().Args(); whole || len(rest) > 0 {
		err = command.ValidateArgs(rest)
	}
	if whole {
		err = errors.Join(err, command.ValidateRequiredFlags())
	}
	return err
}

func TestTheManualsCommandLinesParse(t *testing.T) {
	checked := map[bool]int{}
	for path, text := range manualTexts(t) {
		script, quoted := codeIn(path, text)
		for whole, code := range map[bool]string{true: script, false: strings.Join(quoted, "\n")} {
			for _, args := range callsIn(code) {
				checked[whole]++
				if err := parseCall(args, whole); err != nil {
					t.Errorf("%s: upikit %s: %v", path, strings.Join(args, " "), err)
				}
			}
		}
	}
	if checked[true] == 0 || checked[false] == 0 {
		t.Errorf("found %d calls in scripts and %d in prose", checked[true], checked[false])
	}
}

// spellings lists the visible flags as the reference writes them: "--follow", "-n, --tail".
func spellings(set *pflag.FlagSet) (all []string) {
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
	for _, row := range regexp.MustCompile("(?m)^\\| `([^`]+)` \\|").FindAllStringSubmatch(manualTexts(t)["../../docs/commands.md"], -1) {
		usages = append(usages, row[1])
	}
	compare := func(what, usage string, want []string) {
		got := regexp.MustCompile(`(-\w, )?--\w[\w-]*`).FindAllString(usage, -1)
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("docs/commands.md gives %s the flags %q, want %q", what, got, want)
		}
	}
	var visit func(parent *cobra.Command, inherited []string)
	visit = func(parent *cobra.Command, inherited []string) {
		for _, command := range parent.Commands() {
			name := strings.TrimPrefix(command.CommandPath(), "upikit ")
			switch i := slices.IndexFunc(usages, func(usage string) bool { return strings.HasPrefix(usage+" ", name+" ") }); {
			case command.Hidden:
			case command.HasSubCommands():
				visit(command, slices.Concat(inherited, spellings(command.PersistentFlags())))
			case i < 0:
				t.Errorf("docs/commands.md has no row for `%s`", name)
			default:
				compare(name, usages[i], slices.Concat(inherited, spellings(command.LocalFlags())))
			}
		}
	}
	root := (&app{}).root()
	visit(root, nil)

	root.InitDefaultHelpFlag()
	shared := slices.DeleteFunc(usages, func(usage string) bool { return !strings.HasPrefix(usage, "-") })
	compare("every command", strings.Join(shared, " "), spellings(root.LocalFlags()))
}
