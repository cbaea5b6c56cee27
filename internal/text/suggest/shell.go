// Package suggest writes the commands that upikit suggests, so that they work when a person pastes them.
//
// A message names a command in its short form, such as `upikit up`. When the message is printed,
// Shell.Complete adds what this person must also type: sudo, the program's path, and flags.
package suggest

import (
	"regexp"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/text/shell"
)

// Shell describes how the person who ran this command must type the next one.
// The zero value leaves every command as it is.
type Shell struct {
	// Program runs upikit as that person, and RootProgram runs it as root. Both are shell text.
	Program, RootProgram string
	// LacksSudo is true for root on a host where sudo is not installed.
	LacksSudo bool
	// Flags select the cluster and its files. The next command needs the same ones.
	Flags []Flag
}

// Flag is a long flag with its value.
type Flag struct {
	Name, Value string
	// FromEnvironment is true if the value came from an environment variable. sudo drops such variables.
	FromEnvironment bool
}

var (
	quotedCommand = regexp.MustCompile("`[^`\n]+`")
	upikitCommand = regexp.MustCompile("^`(?:sudo )?upikit (.+)`$")
)

// Complete rewrites each command between backticks in the text.
func (s Shell) Complete(text string) string {
	if s.Program == "" {
		return text
	}
	return quotedCommand.ReplaceAllStringFunc(text, func(quoted string) string {
		if match := upikitCommand.FindStringSubmatch(quoted); match != nil {
			return "`" + s.Command(match[1]) + "`"
		}
		if s.LacksSudo {
			return strings.NewReplacer("`sudo ", "`", "&& sudo ", "&& ").Replace(quoted)
		}
		return quoted
	})
}

// Command returns the whole command line for upikit's arguments, which are shell text.
func (s Shell) Command(arguments string) string {
	if s.Program == "" {
		return "upikit " + arguments
	}
	own, passedOn, passesOn := strings.Cut(arguments, " -- ")
	words := strings.Fields(own)
	if !usesCluster(words) {
		return s.Program + " " + arguments
	}
	line := s.Program
	if s.needsRoot(words) {
		line = s.RootProgram
	}
	line += " " + own
	for _, flag := range s.Flags {
		if flag.appliesTo(words) && !slices.Contains(words, "--"+flag.Name) {
			line += flag.text()
		}
	}
	if passesOn {
		line += " -- " + passedOn
	}
	return line
}

// AsPerson returns a Shell that adds no sudo. It is for commands that are known to need no root.
func (s Shell) AsPerson() Shell {
	s.RootProgram = s.Program
	return s
}

// RepeatAsRoot returns the command line that runs upikit again as root, with the same arguments.
// It leaves out the arguments for another program, after "--", because they may hold a secret.
func (s Shell) RepeatAsRoot(arguments []string) string {
	line := s.RootProgram
	rest := ""
	for _, argument := range arguments {
		if argument == "--" {
			rest = " -- ..."
			break
		}
		line += " " + shell.Quote(argument)
	}
	for _, flag := range s.Flags {
		if flag.FromEnvironment {
			line += flag.text()
		}
	}
	return line + rest
}

// appliesTo reports whether the flag has an effect on a command.
func (f Flag) appliesTo(words []string) bool {
	if words[0] == "list" {
		return f.Name == "state-dir"
	}
	return f.Name != "kubeconfig" || takesKubeconfig(words)
}

func (f Flag) text() string { return " --" + f.Name + " " + shell.Quote(f.Value) }

// usesCluster reports whether a command reads a cluster's files or its state.
func usesCluster(words []string) bool {
	if len(words) == 0 || slices.Contains(words, "--help") || slices.Contains(words, "--log") {
		return false
	}
	return !slices.Contains([]string{"init", "version", "schema", "completion", "man", "help"}, words[0])
}

// needsRoot reports whether a command should be run as root. That includes the commands
// that work without root only in part, or only after the install.
func (s Shell) needsRoot(words []string) bool {
	hasKubeconfig := slices.ContainsFunc(s.Flags, func(f Flag) bool { return f.Name == "kubeconfig" })
	if hasKubeconfig && takesKubeconfig(words) {
		return false
	}
	return !slices.Contains([]string{"validate", "list", "releases", "explain", "export", "render"}, words[0])
}

func takesKubeconfig(words []string) bool { return words[0] == "wait" || words[0] == "csr" }
