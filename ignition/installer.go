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
	// Secrets are redacted from errors, warnings and the installer's own log.
	Secrets []string
	// Warn, if set, is called with each warning that the installer prints.
	Warn func(message string)
}

// Version is the information that `openshift-install version` prints.
type Version struct {
	Version string
	// ReleaseImage is the image that the nodes would pull. OPENSHIFT_INSTALL_RELEASE_IMAGE_OVERRIDE overrides it.
	ReleaseImage string
	// Architecture is the architecture of the nodes, not of the program, such as amd64, multi or unknown. It is empty for
	// an old installer.
	Architecture string
}

// Version runs `openshift-install version`.
func (i Installer) Version(ctx context.Context) (Version, error) {
	out, err := i.run(ctx, "", "version")
	if err != nil {
		return Version{}, err
	}
	// The first line starts with the program's path, which may contain spaces.
	first, _, _ := strings.Cut(string(out), "\n")
	words := strings.Fields(first)
	image := regexp.MustCompile(`(?m)^release image (\S+)`).FindSubmatch(out)
	if len(words) < 2 || image == nil {
		return Version{}, report.Errorf(report.KindConfig, "%s is not openshift-install: the output of its `version` command contains no release image", i.Path).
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
			WithRemedy("Remove osImageStream, or set it to a stream that this release provides.")
	}
	if err != nil {
		return nil, err
	}
	if !json.Valid(out) {
		return nil, report.Errorf(report.KindConfig, "%s coreos print-stream-json did not print JSON", i.Path).WithRemedy(installerRemedy)
	}
	return out, nil
}

const installerRemedy = "Set --installer, or `installer` in lab.yaml, to an unpacked openshift-install that is built for this host. " +
	"If you set neither, upikit downloads the installer."

// run returns a command's standard output. dir is the installer's asset directory, if it needs one.
func (i Installer) run(ctx context.Context, dir string, args ...string) ([]byte, error) {
	command := "openshift-install " + strings.Join(args, " ")
	if dir != "" {
		args = append(args, "--dir", dir)
	}
	stdout, stderr, err := runProgram(ctx, i.Path, nil, args...)
	if dir != "" {
		if err := i.redactLog(dir); err != nil {
			return nil, err
		}
	}
	warnings, failure := i.parseStderr(stderr)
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
			WithRemedy("Make the installer executable with `chmod +x`, and check that its file system is not mounted with noexec.")
	case !ran:
		return nil, report.Errorf(report.KindConfig, "run the installer: %w", err).WithRemedy(installerRemedy)
	case exit.ExitCode() == 3:
		// Remove the long chain of installer asset names that comes before the cause.
		cause := regexp.MustCompile(`^(failed to (fetch|load|generate|create) [^:]*: )+`).ReplaceAllString(failure, "")
		return nil, report.Errorf(report.KindConfig, "openshift-install rejected the install-config: %s", cause).
			WithRemedy("Fix the error in install-config.yaml, and run the command again.")
	case exit.ExitCode() < 0:
		return nil, report.Errorf(report.KindHost, "%s: %w", command, err).WithRemedy("Check that the host has enough free memory, and run the command again.")
	case dir != "" && regexp.MustCompile(`\b(openshift|manifests)/\S+\.(ya?ml|json)\b`).MatchString(failure):
		return nil, report.Errorf(report.KindConfig, "openshift-install rejected a manifest: %s", failure).
			WithRemedy("Fix or remove that manifest, and run the command again.")
	}
	return nil, report.Errorf(report.KindOther, "%s: %w: %s", command, err, failure)
}
