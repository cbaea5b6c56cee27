package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
)

const requestTimeout = 15 * time.Second

// Query names a collection by its path. With a Name it selects that object alone.
type Query struct {
	Path string
	Name string
}

type list[T any] struct {
	Metadata metav1.ListMeta `json:"metadata"`
	Items    []T             `json:"items"`
}

// Get reads the object at a path.
func Get[T any](ctx context.Context, c *Client, path string) (T, error) {
	return decode[T](c.send(ctx, c.rest.Get().AbsPath(path)))
}

// Find is Get for an object that may be absent, or of a kind that the cluster lacks. It is then nil.
func Find[T any](ctx context.Context, c *Client, path string) (*T, error) {
	object, err := Get[*T](ctx, c, path)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// List reads a collection. A kind that does not exist yet has no items.
func List[T any](ctx context.Context, c *Client, query Query) ([]T, error) {
	all, err := decode[list[T]](c.send(ctx, c.collection(query)))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return all.Items, err
}

func (c *Client) collection(query Query) *rest.Request {
	request := c.rest.Get().AbsPath(query.Path)
	if query.Name != "" {
		request.Param("fieldSelector", "metadata.name="+query.Name)
	}
	return request
}

// send makes one attempt: client-go's own retries would hide an outage for ten seconds.
func (c *Client) send(ctx context.Context, request *rest.Request) ([]byte, error) {
	ctx, cancel := context.WithTimeout(quiet(ctx), requestTimeout)
	defer cancel()
	result := request.MaxRetries(0).Do(ctx)
	if err := result.Error(); err != nil {
		if !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			// The balancer may have a better server for the next connection.
			c.transport.CloseIdleConnections()
		}
		return nil, c.explain(err)
	}
	return result.Raw()
}

func decode[T any](body []byte, err error) (T, error) {
	var value T
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(body, &value); err != nil {
		return value, fmt.Errorf("the API's answer cannot be read: %w", err)
	}
	return value, nil
}

// quiet keeps client-go's log off the terminal.
func quiet(ctx context.Context) context.Context {
	return klog.NewContext(ctx, klog.Logger{})
}
