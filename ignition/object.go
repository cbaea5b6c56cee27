package ignition

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/report"
)

// object contains the fields of a Kubernetes object that this package checks.
type object struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Metadata   struct {
		Name, Namespace string
		Labels          map[string]string
	}
	Items yaml.Node
	// Variant and Ignition are set if the file is a Butane or Ignition config instead of a manifest.
	Variant, Ignition yaml.Node

	node *yaml.Node
}

func (o object) identity() string {
	group := o.APIVersion[:max(strings.Index(o.APIVersion, "/"), 0)]
	return strings.Join([]string{group, o.Kind, o.Metadata.Namespace, o.Metadata.Name}, "/")
}

// readObjects returns the objects in a file's documents and lists, and whether the file is just one object.
func readObjects(origin string, data []byte) (objects []object, single bool, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for documents := 0; ; documents++ {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects, single && documents == 1, nil
		} else if err != nil {
			return nil, false, parseError(origin, data, err)
		}
		if root := document.Content[0]; root.Tag != "!!null" {
			found, err := objectsIn(origin, root)
			if err != nil {
				return nil, false, err
			}
			objects = append(objects, found...)
			single = len(found) == 1 && found[0].node == root
		}
	}
}

func objectsIn(origin string, node *yaml.Node) ([]object, error) {
	const remedy = "Write the manifest as a Kubernetes object with apiVersion, kind and metadata.name."
	place := fmt.Sprintf("%s:%d", origin, node.Line)
	if err := checkCopyMistakes(origin, node); err != nil {
		return nil, err
	}
	if node.Kind != yaml.MappingNode {
		return nil, report.Errorf(report.KindConfig, "%s: this is not a Kubernetes object", place).WithRemedy(remedy)
	}
	o := object{node: node}
	if err := node.Decode(&o); err != nil {
		return nil, syntaxError(origin, err)
	}
	switch {
	case o.Kind == "" && !o.Variant.IsZero():
		return nil, report.Errorf(report.KindConfig, "%s: this is a Butane config, not a manifest", place).WithRemedy("Rename the file to end in .bu.")
	case o.Kind == "" && !o.Ignition.IsZero():
		return nil, report.Errorf(report.KindConfig, "%s: this is an Ignition config, not a manifest", place).
			WithRemedy("Put the config under spec.config in a MachineConfig.")
	case strings.HasSuffix(o.Kind, "List") && o.Items.Kind == yaml.SequenceNode:
		var objects []object
		for _, item := range o.Items.Content {
			found, err := objectsIn(origin, item)
			if err != nil {
				return nil, err
			}
			objects = append(objects, found...)
		}
		return objects, nil
	}
	for _, field := range [][2]string{{"kind", o.Kind}, {"apiVersion", o.APIVersion}, {"metadata.name", o.Metadata.Name}} {
		if field[1] == "" {
			return nil, report.Errorf(report.KindConfig, "%s: %s is missing", place, field[0]).WithRemedy(remedy)
		}
	}
	return []object{o}, nil
}

// checkMachineConfig rejects a MachineConfig that the installer accepts, but that the bootstrap node would fail on or
// ignore.
func (o object) checkMachineConfig(origin, maxSpec string) error {
	if o.Kind != "MachineConfig" || !strings.HasPrefix(o.APIVersion, "machineconfiguration.openshift.io/") {
		return nil
	}
	what := fmt.Sprintf("%s: MachineConfig %q", origin, o.Metadata.Name)
	if len(o.Metadata.Labels) == 0 {
		return report.Errorf(report.KindConfig, "%s has no role label, so it would not apply to any node", what).
			WithRemedy("Add the label machineconfiguration.openshift.io/role with the value master or worker.")
	}
	var machineConfig struct {
		Spec struct{ Config map[string]any }
	}
	if err := o.node.Decode(&machineConfig); err != nil {
		return syntaxError(origin, err)
	}
	if len(machineConfig.Spec.Config) == 0 {
		return nil
	}
	config, err := json.Marshal(machineConfig.Spec.Config)
	if err != nil {
		return report.Errorf(report.KindConfig, "%s: spec.config cannot be converted to JSON", what).
			WithRemedy("Put quotes around every key that is not a string.")
	}
	if version, err := specVersion(config); err == nil && version.String() == "2.2.0" {
		return nil // The machine config operator still converts this version.
	}
	return checkConfig(what, config, maxSpec)
}

func syntaxError(origin string, err error) error {
	message := strings.TrimPrefix(withoutValues(err.Error()), "yaml: ")
	message, _, _ = strings.Cut(message, " into struct") // The name of a Go type does not help the user.
	var line int
	_, cause, _ := strings.Cut(message, ": ")
	if _, err := fmt.Sscanf(message, "line %d:", &line); err == nil && yamldoc.IsBracketError(cause) {
		// The library counts the line of the opening bracket from 0.
		message = fmt.Sprintf("line %d: %s", line+1, cause)
	}
	if strings.HasSuffix(message, "did not find expected <document start>") {
		return report.Errorf(report.KindConfig, "%s: there is more text after the end of an object (%s)", origin, printable(message)).
			WithRemedy("Remove that text. If it is another object, put a line with --- before it.")
	}
	remedy := "Fix the YAML syntax. Indent with spaces, not tabs."
	if yamldoc.IsBracketError(cause) {
		remedy = yamldoc.BracketRemedy
	}
	return report.Errorf(report.KindConfig, "%s: %s", origin, printable(message)).WithRemedy("%s", remedy)
}
