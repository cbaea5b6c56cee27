package suggest

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/host/program"
	"github.com/upikit/upikit/internal/text/shell"
)

// caller describes how this process was started.
type caller struct {
	// path is the path of the upikit binary.
	path string
	// root is true if the person's own shell is root's.
	root bool
	// onPath is true if this program is found on PATH. sudoFinds is true if it is known to be on sudo's search path.
	onPath, sudoFinds bool
	sudoInstalled     bool
}

// ForCaller returns the Shell of the person who started this process.
func ForCaller(ctx context.Context, flags []Flag) Shell {
	return thisCaller(ctx).shell(flags)
}

// ForReader returns a Shell for text that somebody reads elsewhere, such as in the journal or on the
// status page. That person is most likely an ordinary user.
func ForReader(ctx context.Context, flags []Flag) Shell {
	c := thisCaller(ctx)
	c.root = !c.sudoInstalled
	return c.shell(flags)
}

func thisCaller(ctx context.Context) caller {
	// If the path is unknown, no file matches it, and the Shell stays zero.
	path, _ := program.Path(ctx)
	found, _ := exec.LookPath("upikit")
	_, sudoErr := exec.LookPath("sudo")
	sudoUID := os.Getenv("SUDO_UID")
	c := caller{
		path:          path,
		root:          os.Geteuid() == 0 && (sudoUID == "" || sudoUID == "0"),
		onPath:        sameFile(found, path),
		sudoInstalled: sudoErr == nil,
	}
	// Only root can read sudo's search path, secure_path. It always has /usr/bin, but on RHEL it does not have
	// /usr/local/bin. When sudo itself has started this program, PATH is that search path.
	startedBySudo, _, _ := strings.Cut(os.Getenv("SUDO_COMMAND"), " ")
	c.sudoFinds = sameFile("/usr/bin/upikit", path) || (c.onPath && sameFile(startedBySudo, path))
	return c
}

func (c caller) shell(flags []Flag) Shell {
	if c.path == "" {
		return Shell{}
	}
	s := Shell{Program: shell.Quote(c.path), Flags: flags}
	if c.onPath {
		s.Program = "upikit"
	}
	switch {
	case c.root:
		s.RootProgram = s.Program
		s.LacksSudo = !c.sudoInstalled
		// Without sudo, the next command gets the same environment.
		s.Flags = slices.DeleteFunc(slices.Clone(flags), func(f Flag) bool { return f.FromEnvironment })
	case c.sudoFinds:
		s.RootProgram = "sudo upikit"
	default:
		s.RootProgram = "sudo " + shell.Quote(c.path)
	}
	return s
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
