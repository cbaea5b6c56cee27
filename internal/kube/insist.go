package kube

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// NotYet is the error of an attempt that only has to wait.
type NotYet string

func (n NotYet) Error() string { return string(n) }

// Passing says whether the same request may succeed later.
func Passing(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return errors.As(err, new(explained)) || errors.As(err, new(NotYet))
	}
	switch code := status.ErrStatus.Code; code {
	case http.StatusNotFound, http.StatusConflict, http.StatusTooManyRequests:
		return true
	default:
		// Server-side apply answers 500 to an object that does not fit its schema.
		return code >= http.StatusInternalServerError && !strings.Contains(status.ErrStatus.Message, "failed to create typed patch object")
	}
}

// Insist repeats an attempt for as long as it fails in passing, up to a limit, and gives its last error.
func Insist(ctx context.Context, limit time.Duration, progress Progress, attempt func() error) error {
	w, deadline := witness{progress: progress}, time.Now().Add(limit)
	for {
		err := attempt()
		if err != nil && ctx.Err() != nil && w.outage != nil {
			return w.outage
		}
		if !Passing(err) || time.Now().After(deadline) {
			return err
		}
		w.lose(err)
		select {
		case <-ctx.Done():
			return err
		case <-time.After(2 * RetryInterval):
		}
	}
}
