package report

import (
	"errors"
	"fmt"
)

// Kind is the category of an error. Each kind has its own exit code.
type Kind string

// The kinds of error.
const (
	KindOther       Kind = "other"
	KindUsage       Kind = "usage"
	KindConfig      Kind = "config"
	KindHost        Kind = "host"
	KindBootstrap   Kind = "bootstrap"
	KindInstall     Kind = "install"
	KindUnsettled   Kind = "unsettled"
	KindInterrupted Kind = "interrupted"
	KindBusy        Kind = "busy"
)

// ExitCode returns the exit code for the kind. Codes 3 to 8 have the same meaning as in openshift-install.
func (k Kind) ExitCode() int {
	switch k {
	case KindUsage:
		return 2
	case KindConfig:
		return 3
	case KindHost:
		return 4
	case KindBootstrap:
		return 5
	case KindInstall:
		return 6
	case KindUnsettled:
		return 7
	case KindInterrupted:
		return 8
	case KindBusy:
		return 10
	default:
		return 1
	}
}

// Error is a failure with its kind and, if the user can fix it, a remedy.
type Error struct {
	Kind     Kind      `json:"kind"`
	Message  string    `json:"message"`
	Remedy   string    `json:"remedy,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
	cause    error
}

// Errorf creates an Error. As with fmt.Errorf, %w keeps a cause for errors.Is.
func Errorf(kind Kind, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Kind: kind, Message: err.Error(), cause: err}
}

// WithRemedy sets the remedy and returns e.
func (e *Error) WithRemedy(format string, args ...any) *Error {
	e.Remedy = fmt.Sprintf(format, args...)
	return e
}

// WithFindings adds findings and returns e.
func (e *Error) WithFindings(findings ...Finding) *Error {
	e.Findings = append(e.Findings, findings...)
	return e
}

// Error returns the message, without the remedy.
func (e *Error) Error() string { return e.Message }

// Unwrap returns the cause, which is not part of the JSON.
func (e *Error) Unwrap() error { return e.cause }

// Classify converts err, which must not be nil, to an Error. The result has the whole message of err,
// and the kind, remedy and findings of the outermost Error that err wraps. If err wraps no Error,
// the result has the fallback kind.
func Classify(err error, fallback Kind) *Error {
	classified := Error{Kind: fallback}
	if inner, ok := errors.AsType[*Error](err); ok {
		classified = *inner
	}
	classified.Message = err.Error()
	classified.cause = err
	return &classified
}
