package ignition

import (
	"go.yaml.in/yaml/v3"

	"github.com/upikit/upikit/internal/placeholder"
	"github.com/upikit/upikit/report"
)

// refuseTemplate refuses a manifest or a Butane config that still has a placeholder.
func refuseTemplate(origin string, root *yaml.Node) error {
	if found := placeholder.InObject(root); found != nil {
		return templateError(origin, found.Line, found.Value)
	}
	return nil
}

// parseError explains why a file is not YAML. A template is a common cause.
func parseError(origin string, data []byte, err error) error {
	if line, ok := placeholder.Behind(err, string(data)); ok {
		return templateError(origin, line, "")
	}
	return syntaxError(origin, err)
}

func templateError(origin string, line int, value string) error {
	return report.Errorf(report.KindConfig, "%s:%d: %s", origin, line, placeholder.Message(value)).WithRemedy(placeholder.Remedy)
}
