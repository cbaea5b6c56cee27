package report

import (
	"errors"
	"fmt"
)

// Kind classes an error. Each kind has its own exit code.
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

// ExitCode is the process status for the kind. Codes 3 to 8 mean what they do for openshift-install.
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

// Error is a failure with its class and, where a person can mend it, the cure.
type Error struct {
	Kind     Kind      `json:"kind"`
	Message  string    `json:"message"`
	Remedy   string    `json:"remedy,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
	cause    error
}

// Errorf makes an Error. As with fmt.Errorf, %w keeps a cause for errors.Is.
func Errorf(kind Kind, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Kind: kind, Message: err.Error(), cause: err}
}

// WithRemedy sets the cure and returns e.
func (e *Error) WithRemedy(format string, args ...any) *Error {
	e.Remedy = fmt.Sprintf(format, args...)
	return e
}

// WithFindings adds findings and returns e.
func (e *Error) WithFindings(findings ...Finding) *Error {
	e.Findings = append(e.Findings, findings...)
	return e
}

// Error gives the message, without the remedy.
func (e *Error) Error() string { return e.Message }

// Unwrap gives the cause, which is not part of the JSON.
func (e *Error) Unwrap() error { return e.cause }

// Classify gives a non-nil err's whole message with the kind, remedy and findings of the
// outermost Error that it wraps. An error that wraps none gets the fallback kind.
func Classify(err error, fallback Kind) *Error {
	classified := Error{Kind: fallback}
	if inner, ok := errors.AsType[*Error](err); ok {
		classified = *inner
	}
	classified.Message, classified.cause = err.Error(), err
	return &classified
}
