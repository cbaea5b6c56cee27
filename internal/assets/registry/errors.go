package registry

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/upikit/upikit/internal/assets/ratelimit"
)

// These are the errors that callers handle separately.
var (
	ErrNotFound = errors.New("not found in the registry")
	ErrDenied   = errors.New("the registry denied access: the pull secret may not have a valid login for it")
	ErrPastEnd  = errors.New("the requested offset is past the end of the content")
)

// WithoutSecrets returns an error that is safe to show. It removes the URL, which may be signed, and the registry's own
// message, which may repeat a login.
func WithoutSecrets(err error) error {
	if limit, ok := errors.AsType[*ratelimit.Error](err); ok {
		return limit
	}
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		return statusError(refusal.StatusCode)
	}
	for {
		withURL, ok := errors.AsType[*url.Error](err)
		if !ok {
			break
		}
		err = withURL.Err
	}
	if strings.Contains(err.Error(), "bearer response") {
		return errors.New("the registry's login response contains no token")
	}
	return err
}

func statusError(status int) error {
	switch status {
	case http.StatusNotFound:
		return ErrNotFound
	case http.StatusUnauthorized, http.StatusForbidden:
		return ErrDenied
	case http.StatusRequestedRangeNotSatisfiable:
		return ErrPastEnd
	}
	return fmt.Errorf("the registry returned HTTP status %d", status)
}
