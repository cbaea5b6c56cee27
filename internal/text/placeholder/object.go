package placeholder

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// variable matches a placeholder that only names a variable. In a longer value, ${name} must be in
// upper case, because the console and storage drivers fill in lower-case ones themselves.
var variable = regexp.MustCompile(`^\$\{[A-Za-z_]\w*\}$|^` + bare + `$|\$\{[A-Z_][A-Z0-9_]*(?::?[-=?][^{}]*)?\}|\{\{-? *\.?[A-Za-z_][^{}]*\}\}|<%=[^<%]*%>`)

// InObject returns the first unfilled placeholder in a Kubernetes object or a Butane config, or nil.
// It does not look at the items of a list, which are objects of their own.
//
// Scripts, alerting rules and OpenShift Templates use the same syntax on purpose. So a placeholder
// is reported only where it cannot be intended: unquoted {{ }} anywhere, a variable in the
// object's name or labels, and a one-word value of a built-in kind outside the fields that contain free text.
func InObject(object *yaml.Node) *yaml.Node {
	kind := scalarAt(object, "kind")
	s := search{builtIn: isBuiltIn(scalarAt(object, "apiVersion")), secret: kind == "Secret"}
	if IsUnquoted(object) || object.Kind != yaml.MappingNode {
		return s.find(object, false)
	}
	for pair := range slices.Chunk(object.Content, 2) {
		key := pair[0].Value
		if key == "items" && strings.HasSuffix(kind, "List") {
			continue
		}
		identifies := key == "apiVersion" || key == "kind" || key == "metadata"
		strict := identifies || (s.builtIn && !s.isFreeText(key))
		if found := s.find(pair[1], strict); found != nil {
			return found
		}
	}
	return nil
}

type search struct{ builtIn, secret bool }

// find returns the first placeholder in or below node, or nil. It checks text values only if strict is set.
func (s search) find(node *yaml.Node, strict bool) *yaml.Node {
	if IsUnquoted(node) || (strict && node.Kind == yaml.ScalarNode && isOneWordWithVariable(node.Value)) {
		return node
	}
	for i, child := range node.Content {
		isValue := node.Kind == yaml.MappingNode && i%2 == 1
		freeText := isValue && s.isFreeText(node.Content[i-1].Value)
		if found := s.find(child, strict && !freeText); found != nil {
			return found
		}
	}
	return nil
}

func (s search) isFreeText(key string) bool {
	switch key {
	case "annotations", "args", "command", "env", "inline", "parameters", "stringData", "value", "volumeAttributes":
		return true
	case "data":
		// A Secret's data is base64.
		return !s.secret
	}
	return false
}

func isOneWordWithVariable(text string) bool {
	if !strings.ContainsAny(text, "${<") {
		// Skip the regular expression, because a MachineConfig can contain megabytes of base64.
		return false
	}
	rest := variable.ReplaceAllLiteralString(text, "")
	return rest != text && !strings.ContainsAny(rest, " \t\n")
}

// isBuiltIn reports whether the objects of an API version never contain templates on purpose.
// It is also true for a Butane config, which has no API version.
func isBuiltIn(apiVersion string) bool {
	group, _, named := strings.Cut(apiVersion, "/")
	if !named {
		return true
	}
	return slices.Contains([]string{
		"apps", "autoscaling", "batch", "policy", "networking.k8s.io", "rbac.authorization.k8s.io", "storage.k8s.io",
		"config.openshift.io", "machineconfiguration.openshift.io", "operator.openshift.io", "route.openshift.io", "operators.coreos.com",
	}, group)
}

func scalarAt(mapping *yaml.Node, key string) string {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if len(pair) == 2 && pair[0].Value == key {
			return pair[1].Value
		}
	}
	return ""
}
