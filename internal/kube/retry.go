package kube

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// NotReadyError means that something is not ready yet, and that the attempt should be retried.
type NotReadyError string

func (n NotReadyError) Error() string { return string(n) }

// IsRetryable reports whether a request that failed with err may succeed later.
func IsRetryable(err error) bool {
	status, responded := errors.AsType[*apierrors.StatusError](err)
	if !responded {
		return errors.As(err, new(plainError)) || errors.As(err, new(NotReadyError))
	}
	switch code := status.ErrStatus.Code; code {
	case http.StatusNotFound, http.StatusConflict, http.StatusTooManyRequests:
		return true
	default:
		// Server-side apply returns 500 for an object that does not match its schema.
		return code >= http.StatusInternalServerError && !strings.Contains(status.ErrStatus.Message, "failed to create typed patch object")
	}
}

// Retry repeats an attempt while it fails with a retryable error, up to a time limit. It returns the last error.
func Retry(ctx context.Context, limit time.Duration, progress Progress, attempt func() error) error {
	w := waitTracker{progress: progress}
	deadline := time.Now().Add(limit)
	for {
		err := attempt()
		if err != nil && ctx.Err() != nil && w.lastErr != nil {
			return w.lastErr
		}
		if !IsRetryable(err) || time.Now().After(deadline) {
			return err
		}
		w.observeError(err)
		select {
		case <-ctx.Done():
			return err
		case <-time.After(2 * RetryInterval):
		}
	}
}
