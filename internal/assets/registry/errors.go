package registry

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// The refusals that callers tell apart.
var (
	ErrNotFound = errors.New("the registry does not have it")
	ErrDenied   = errors.New("the registry refuses the pull secret, or wants one")
	ErrPastEnd  = errors.New("the content is shorter than the offset that was asked for")
)

// WithoutSecrets removes from an error the URL, which may be signed, and the registry's own words, which may repeat a login.
func WithoutSecrets(err error) error {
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
		return errors.New("the registry's answer to the login holds no token")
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
	return fmt.Errorf("the registry answers with status %d", status)
}
