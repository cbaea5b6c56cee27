package ignition

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	logName  = ".openshift_install.log"
	redacted = "[redacted]"
)

// parseStderr returns the warnings in the installer's standard error, and the reason why it failed.
func (i Installer) parseStderr(stderr string) (warnings []string, failure string) {
	entry := regexp.MustCompile(`^(time="[^"]*" )?level=(\w+) msg=(.*)`)
	var failures, others []string
	for line := range strings.Lines(stderr) {
		parts := entry.FindStringSubmatch(line)
		if parts == nil {
			others = append(others, printable(i.redact(line)))
			continue
		}
		message := parts[3]
		if unquoted, err := strconv.Unquote(message); err == nil && parts[1] != "" {
			message = unquoted
		}
		message = printable(i.redact(message))
		switch parts[2] {
		case "warning":
			warnings = append(warnings, message)
		case "error", "fatal", "panic":
			failures = append(failures, message)
		}
	}
	if len(failures) == 0 {
		failures = others[:min(len(others), 5)] // This is output from a panic or from the dynamic loader.
	}
	return warnings, cmp.Or(withoutValues(strings.Join(failures, " ")), "no error message was printed")
}

// redact hides the secrets, including their forms after being quoted once or twice. It also hides a rejected pull
// secret or SSH key, and a password in a URL, even if they are not in Secrets.
func (i Installer) redact(text string) string {
	text = regexp.MustCompile(`((?:pullSecret|sshKey): Invalid value: )"(?:[^"\\]|\\.)*"`).ReplaceAllString(text, "${1}"+redacted)
	var forms []string
	for _, secret := range i.Secrets {
		for range 3 {
			if strings.TrimSpace(secret) != "" {
				forms = append(forms, secret)
			}
			quoted := strconv.Quote(secret)
			secret = quoted[1 : len(quoted)-1]
		}
	}
	slices.SortFunc(forms, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, redacted)
	}
	text = strings.NewReplacer(pairs...).Replace(text)
	return regexp.MustCompile(`://[^/\s"]+@`).ReplaceAllString(text, "://"+redacted+"@")
}

// redactLog removes secrets from the installer's log. The installer makes the log world-readable, and people attach it
// to bug reports.
func (i Installer) redactLog(dir string) error {
	path := filepath.Join(dir, logName)
	log, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		clean := regexp.MustCompile(`msg="(?:[^"\\\n]|\\.)*"`).ReplaceAllStringFunc(string(log), func(field string) string {
			message, err := strconv.Unquote(strings.TrimPrefix(field, "msg="))
			if err != nil || !strings.Contains(message, "Invalid value") {
				return field
			}
			return "msg=" + strconv.Quote(i.redact(message))
		})
		err = errors.Join(os.Chmod(path, 0o600), os.WriteFile(path, []byte(i.redact(clean)), 0o600))
	}
	if err != nil {
		return fmt.Errorf("redact the installer's log: %w", err)
	}
	return nil
}

// withoutValues removes the input text that a YAML type error quotes.
func withoutValues(message string) string {
	return regexp.MustCompile("(?s)(!!\\w+) `.*?` (into|as) ").ReplaceAllString(message, "$1 $2 ")
}

// printable returns another program's output as one line with no terminal control characters.
func printable(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return strings.Join(words, " ")
}
