package kube

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// Find is Get for an object that may be absent, or of a kind that the cluster lacks. It is then nil.
func Find[T any](ctx context.Context, c *Client, path string) (*T, error) {
	object, err := Get[*T](ctx, c, path)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// ApplyObject makes or updates an object, given as YAML or JSON, by server-side apply.
// It takes over the fields that it names, and an unknown one is an error.
func (c *Client) ApplyObject(ctx context.Context, path, object string) error {
	return c.writeStrictly(ctx, c.rest.Patch(types.ApplyPatchType).AbsPath(path).Param("force", "true"), []byte(object))
}

// Create posts an object, given as JSON, to a collection. One that exists already is no error, and stays as it is.
func (c *Client) Create(ctx context.Context, collection string, object []byte) error {
	err := c.writeStrictly(ctx, c.rest.Post().AbsPath(collection).SetHeader("Content-Type", "application/json"), object)
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// MergeSpec changes fields of an object's spec, unless the object has changed since it was read.
func MergeSpec[T any](ctx context.Context, c *Client, path string, read metav1.ObjectMeta, spec T) error {
	body, err := json.Marshal(struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     T                 `json:"spec"`
	}{metav1.ObjectMeta{ResourceVersion: read.ResourceVersion}, spec})
	if err != nil {
		return err
	}
	return c.writeStrictly(ctx, c.rest.Patch(types.MergePatchType).AbsPath(path), body)
}

func (c *Client) writeStrictly(ctx context.Context, request *rest.Request, body []byte) error {
	_, err := c.send(ctx, request.Param("fieldManager", "upikit").Param("fieldValidation", "Strict").Body(body))
	return err
}

// Discard asks for an object's deletion. One that is gone already is no error.
func (c *Client) Discard(ctx context.Context, path string) error {
	if _, err := c.send(ctx, c.rest.Delete().AbsPath(path)); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// Operators takes one look at the ClusterOperators.
func (c *Client) Operators(ctx context.Context) ([]Operator, error) {
	objects, err := List[conditioned](ctx, c, Query{Path: operatorsPath})
	operators := make([]Operator, len(objects))
	for i, object := range objects {
		operators[i] = operatorOf(object)
	}
	return operators, err
}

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
