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

// Snippet translates a role's or node's Butane file, of variant fcos, to Ignition JSON. maxSpec is from MaxSpec.
func Snippet(ctx context.Context, butaneFile, maxSpec string) ([]byte, error) {
	config, err := translate(ctx, butaneFile, variantFCOS)
	if err != nil {
		return nil, err
	}
	if err := checkConfig(butaneFile, config, maxSpec); err != nil {
		return nil, err
	}
	if err := refuseHostname(butaneFile, config); err != nil {
		return nil, err
	}
	return config, nil
}

// translate gives Ignition JSON for variant fcos, and a MachineConfig for variant openshift.
func translate(ctx context.Context, file, variant string) ([]byte, error) {
	source, err := readText(file)
	if err != nil {
		return nil, err
	}
	if err := checkVariant(file, source, variant); err != nil {
		return nil, err
	}
	return butane(ctx, file, source)
}

// butane is the only place that knows Butane as a program. It is strict, because
// its warnings are of things that a node would silently lack, such as a misspelt key.
func butane(ctx context.Context, file string, source []byte) ([]byte, error) {
	program, err := exec.LookPath("butane")
	if err != nil {
		return nil, report.Errorf(report.KindHost, "%s needs the butane program, which is not on PATH", file).
			WithRemedy("Install it with `sudo dnf install butane`, or save the program from https://github.com/coreos/butane/releases as /usr/bin/butane and make it executable.")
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
	return nil, report.Errorf(report.KindHost, "translate %s: run %s: %w", file, program, err).WithRemedy("Install a current butane for this machine.")
}

func checkVariant(file string, source []byte, want string) error {
	// Butane reads the first document and says nothing of the rest.
	decoder := yaml.NewDecoder(bytes.NewReader(source))
	var first yaml.Node
	if err := decoder.Decode(&first); err != nil && !errors.Is(err, io.EOF) {
		return parseError(file, source, err)
	}
	var header struct{ Variant string }
	for _, root := range first.Content {
		if err := refuseUnfinished(file, root); err != nil {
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
			return report.Errorf(report.KindConfig, "%s:%d: Butane would ignore this second document", file, next.Line).WithRemedy("Give it a file of its own.")
		}
	}
	switch {
	case header.Variant == want:
		return nil
	case want == variantFCOS:
		return report.Errorf(report.KindConfig, "%s has variant %.40q, but a role's or node's Butane file needs fcos", file, header.Variant).
			WithRemedy("Start it with `variant: fcos` and `version: 1.5.0`. A file of variant openshift belongs under `manifests` in lab.yaml.")
	}
	return report.Errorf(report.KindConfig, "%s has variant %.40q, but only variant openshift makes a MachineConfig", file, header.Variant).
		WithRemedy("Use `variant: openshift` with a name and a role label. A file of variant fcos belongs under a role's or node's `butane` in lab.yaml.")
}

func isButane(file string) bool {
	extension := strings.ToLower(filepath.Ext(file))
	return extension == ".bu" || extension == ".butane"
}

// embeddedPaths lists the files and trees that a Butane file takes in. One that cannot be read is reported when it is translated.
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
