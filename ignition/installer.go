package ignition

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strings"

	"github.com/upikit/upikit/report"
)

// Installer runs an openshift-install program.
type Installer struct {
	Path string
	// Secrets are kept out of errors, warnings and the installer's own log.
	Secrets []string
	// Warn, if set, is given each warning that the installer prints.
	Warn func(message string)
}

// Version is what an installer says of itself.
type Version struct {
	Version string
	// ReleaseImage is the one that the nodes would pull: OPENSHIFT_INSTALL_RELEASE_IMAGE_OVERRIDE, where that is set.
	ReleaseImage string
	// Architecture is the nodes', not the program's: such as amd64, multi or unknown. An old installer names none.
	Architecture string
}

// Version runs `openshift-install version`.
func (i Installer) Version(ctx context.Context) (Version, error) {
	out, err := i.run(ctx, "", "version")
	if err != nil {
		return Version{}, err
	}
	// The first line starts with the program's path, which may hold spaces.
	first, _, _ := strings.Cut(string(out), "\n")
	words := strings.Fields(first)
	image := regexp.MustCompile(`(?m)^release image (\S+)`).FindSubmatch(out)
	if len(words) < 2 || image == nil {
		return Version{}, report.Errorf(report.KindConfig, "%s is not openshift-install: its version names no release image", i.Path).
			WithRemedy(installerRemedy)
	}
	// `version` prints the built-in image even where `create` would use the override.
	version := Version{Version: words[len(words)-1], ReleaseImage: cmp.Or(os.Getenv("OPENSHIFT_INSTALL_RELEASE_IMAGE_OVERRIDE"), string(image[1]))}
	if architecture := regexp.MustCompile(`(?m)^release architecture (\w+)`).FindSubmatch(out); architecture != nil {
		version.Architecture = string(architecture[1])
	}
	return version, nil
}

// StreamJSON returns the installer's list of boot images for an install-config's
// osImageStream, which is empty for the release's default.
func (i Installer) StreamJSON(ctx context.Context, osImageStream string) ([]byte, error) {
	args := []string{"coreos", "print-stream-json"}
	if osImageStream != "" {
		args = append(args, "--stream="+osImageStream)
	}
	out, err := i.run(ctx, "", args...)
	if err != nil && regexp.MustCompile(`(unknown flag:|invalid value .* for) --stream`).MatchString(err.Error()) {
		return nil, report.Errorf(report.KindConfig, "this release has no boot images for the install-config's osImageStream: %w", err).
			WithRemedy("Remove osImageStream, or name one that the release has.")
	}
	if err != nil {
		return nil, err
	}
	if !json.Valid(out) {
		return nil, report.Errorf(report.KindConfig, "%s coreos print-stream-json did not print JSON", i.Path).WithRemedy(installerRemedy)
	}
	return out, nil
}

const installerRemedy = "Point --installer, or `installer` in lab.yaml, at an unpacked openshift-install for this machine; with neither, upikit downloads one."

// run returns a command's standard output. dir is the installer's asset directory, if it needs one.
func (i Installer) run(ctx context.Context, dir string, args ...string) ([]byte, error) {
	command := "openshift-install " + strings.Join(args, " ")
	if dir != "" {
		args = append(args, "--dir", dir)
	}
	stdout, stderr, err := runProgram(ctx, i.Path, nil, args...)
	if dir != "" {
		if err := i.cleanLog(dir); err != nil {
			return nil, err
		}
	}
	warnings, failure := i.readMessages(stderr)
	if i.Warn != nil {
		for _, warning := range warnings {
			i.Warn(warning)
		}
	}
	exit, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return stdout, nil
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%s: %w", command, ctx.Err())
	case errors.Is(err, fs.ErrPermission):
		return nil, report.Errorf(report.KindHost, "run the installer: %w", err).
			WithRemedy("Make it executable with chmod +x, and keep it on a file system that is not mounted noexec.")
	case !ran:
		return nil, report.Errorf(report.KindConfig, "run the installer: %w", err).WithRemedy(installerRemedy)
	case exit.ExitCode() == 3:
		// The cause ends a long chain of the names of the installer's assets.
		cause := regexp.MustCompile(`^(failed to (fetch|load|generate|create) [^:]*: )+`).ReplaceAllString(failure, "")
		return nil, report.Errorf(report.KindConfig, "openshift-install refuses the install-config: %s", cause).
			WithRemedy("Correct that in your install-config.yaml and run the command again.")
	case exit.ExitCode() < 0:
		return nil, report.Errorf(report.KindHost, "%s: %w", command, err).WithRemedy("Check that the host has memory to spare, and run the command again.")
	case dir != "" && regexp.MustCompile(`\b(openshift|manifests)/\S+\.(ya?ml|json)\b`).MatchString(failure):
		return nil, report.Errorf(report.KindConfig, "openshift-install refuses a manifest: %s", failure).
			WithRemedy("Correct or remove that manifest and run the command again.")
	}
	return nil, report.Errorf(report.KindOther, "%s: %w: %s", command, err, failure)
}
