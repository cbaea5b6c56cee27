package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"
)

// logger writes the chosen levels to the screen and every level to the log file.
type logger struct {
	screen, file io.Writer
	shown        []string
}

// configError is an error in install-config.yaml. It has its own exit code.
type configError struct{ error }

func openLog(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("failed to create base directory for logs: %w", err)
	}
	return os.OpenFile(filepath.Join(dir, ".openshift_install.log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
}

func (l *logger) setLevel(name string) error {
	levels := []string{"panic", "fatal", "error", "warning", "info", "debug", "trace"}
	l.shown = levels
	level := strings.ToLower(name)
	if level == "warn" {
		level = "warning"
	}
	last := slices.Index(levels, level)
	if last < 0 {
		return fmt.Errorf("invalid log-level: not a valid logrus Level: %q", name)
	}
	l.shown = levels[:last+1]
	return nil
}

func (l *logger) printf(level, format string, args ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		writeStamped(l.file, level, line)
		if !slices.Contains(l.shown, level) {
			continue
		}
		if file, ok := l.screen.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			colours := map[string]int{"debug": 37, "info": 36, "warning": 33, "error": 31, "fatal": 31}
			fmt.Fprintf(l.screen, "\x1b[%dm%s\x1b[0m %s\n", colours[level], strings.ToUpper(level), line)
		} else {
			fmt.Fprintf(l.screen, "level=%s msg=%s\n", level, line)
		}
	}
}

// exit logs a command's error and returns its exit code.
func (l *logger) exit(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.As(err, &configError{}):
		l.printf("error", "%v", err)
		return 3
	default:
		l.printf("fatal", "%v", err)
		return 1
	}
}

func writeStamped(w io.Writer, level, message string) {
	fmt.Fprintf(w, "time=%q level=%s msg=%q\n", time.Now().Format(time.RFC3339), level, message)
}
