// Package kinds defines, for tests, the OpenShift kinds that upikit writes.
package kinds

import _ "embed"

// Definitions are CRDs with a part of each kind's fields, named and typed as in
// github.com/openshift/api. Strict validation refuses any other field.
//
//go:embed kinds.yaml
var Definitions string
