package ignition

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/upikit/upikit/report"
)

const (
	variantFCOS      = "fcos"
	variantOpenShift = "openshift"
)

// Snippet translates the Butane file of a role or node to Ignition JSON. The file must have variant fcos. maxSpec is
// the result of MaxSpec.
func Snippet(ctx context.Context, butaneFile, maxSpec string) ([]byte, error) {
	config, err := translate(ctx, butaneFile, variantFCOS)
	if err != nil {
		return nil, err
	}
	if err := checkConfig(butaneFile, config, maxSpec); err != nil {
		return nil, err
	}
	if err := checkKeepsHostname(butaneFile, config); err != nil {
		return nil, err
	}
	return config, nil
}

// translate returns Ignition JSON for variant fcos, and a MachineConfig for variant openshift.
func translate(ctx context.Context, file, variant string) ([]byte, error) {
	source, err := readText(file)
	if err != nil {
		return nil, err
	}
	if err := checkVariant(file, source, variant); err != nil {
		return nil, err
	}
	return runButane(ctx, file, source)
}

// runButane runs the butane program. It uses --strict, because a warning, such as one for a misspelt key, means that a
// setting would silently be missing on the node.
func runButane(ctx context.Context, file string, source []byte) ([]byte, error) {
	program, err := exec.LookPath("butane")
	if err != nil {
		return nil, report.Errorf(report.KindHost, "%s requires the butane program, which is not on PATH", file).
			WithRemedy("Run `sudo dnf install butane`. " +
				"Or download it from https://github.com/coreos/butane/releases, save it as /usr/bin/butane and make it executable.")
	}
	stdout, stderr, err := runProgram(ctx, program, source, "--strict", "--files-dir", filepath.Dir(file))
	exit, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return stdout, nil
	case ctx.Err() != nil:
		return nil, fmt.Errorf("translate %s: %w", file, ctx.Err())
	case ran && exit.ExitCode() == 1:
		return nil, butaneError(file, stderr)
	}
	return nil, report.Errorf(report.KindHost, "translate %s: run %s: %w", file, program, err).
		WithRemedy("Install a current version of butane that is built for this host.")
}

func checkVariant(file string, source []byte, want string) error {
	// Butane reads only the first document, and silently ignores the others.
	decoder := yaml.NewDecoder(bytes.NewReader(source))
	var first yaml.Node
	if err := decoder.Decode(&first); err != nil && !errors.Is(err, io.EOF) {
		return parseError(file, source, err)
	}
	var header struct{ Variant string }
	for _, root := range first.Content {
		if err := checkCopyMistakes(file, root); err != nil {
			return err
		}
		if err := root.Decode(&header); err != nil {
			return syntaxError(file, err)
		}
	}
	for {
		var next yaml.Node
		err := decoder.Decode(&next)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return parseError(file, source, err)
		}
		if next.Content[0].Tag != "!!null" {
			return report.Errorf(report.KindConfig, "%s:%d: Butane would ignore this second document", file, next.Line).
				WithRemedy("Move the document to a separate file.")
		}
	}
	switch {
	case header.Variant == want:
		return nil
	case want == variantFCOS:
		return report.Errorf(report.KindConfig, "%s has variant %.40q, but the Butane file of a role or node requires variant fcos", file, header.Variant).
			WithRemedy("Start the file with `variant: fcos` and `version: 1.5.0`. " +
				"If the file has variant openshift, list it under `manifests` in lab.yaml instead.")
	}
	return report.Errorf(report.KindConfig, "%s has variant %.40q, but only variant openshift produces a MachineConfig", file, header.Variant).
		WithRemedy("Use `variant: openshift` with a name and a role label. " +
			"If the file has variant fcos, list it under a role's or node's `butane` in lab.yaml instead.")
}

func isButane(file string) bool {
	extension := strings.ToLower(filepath.Ext(file))
	return extension == ".bu" || extension == ".butane"
}

// embeddedPaths lists the files and directories that a Butane file embeds. It returns nil if the file cannot be read,
// because translate reports that error later.
func embeddedPaths(file string) []string {
	var root yaml.Node
	if source, err := readText(file); err != nil || yaml.Unmarshal(source, &root) != nil {
		return nil
	}
	var paths []string
	var walk func(node *yaml.Node, local bool)
	walk = func(node *yaml.Node, local bool) {
		if local && node.Kind == yaml.ScalarNode {
			paths = append(paths, filepath.Join(filepath.Dir(file), node.Value))
		}
		for n, child := range node.Content {
			if node.Kind != yaml.MappingNode {
				walk(child, local)
			} else if n%2 == 1 {
				key := node.Content[n-1].Value
				walk(child, key == "local" || strings.HasSuffix(key, "_local"))
			}
		}
	}
	walk(&root, false)
	return paths
}
