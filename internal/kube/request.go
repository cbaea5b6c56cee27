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

// Query selects a collection by its path. If Name is set, it selects only the object with that name.
type Query struct {
	Path string
	Name string
	// Fields is a field selector. It is ignored if Name is set.
	Fields string
}

type list[T any] struct {
	Metadata metav1.ListMeta `json:"metadata"`
	Items    []T             `json:"items"`
}

// Get reads the object at a path.
func Get[T any](ctx context.Context, c *Client, path string) (T, error) {
	return decode[T](c.send(ctx, c.rest.Get().AbsPath(path)))
}

// Find is like Get, but returns nil if the object or its resource type does not exist.
func Find[T any](ctx context.Context, c *Client, path string) (*T, error) {
	object, err := Get[*T](ctx, c, path)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// List reads a collection. A resource type that does not exist yet has no items.
func List[T any](ctx context.Context, c *Client, query Query) ([]T, error) {
	return listItems[T](ctx, c, c.collection(query))
}

// ListMetadata is like List, but the server sends only the metadata of each object.
func ListMetadata(ctx context.Context, c *Client, query Query) ([]metav1.PartialObjectMetadata, error) {
	request := c.collection(query).SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")
	return listItems[metav1.PartialObjectMetadata](ctx, c, request)
}

func listItems[T any](ctx context.Context, c *Client, request *rest.Request) ([]T, error) {
	all, err := decode[list[T]](c.send(ctx, request))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return all.Items, err
}

func (c *Client) collection(query Query) *rest.Request {
	request := c.rest.Get().AbsPath(query.Path)
	if query.Name != "" {
		request.Param("fieldSelector", "metadata.name="+query.Name)
	} else if query.Fields != "" {
		request.Param("fieldSelector", query.Fields)
	}
	return request
}

// send sends a request once. The retries of client-go are disabled, because they would hide an outage for ten
// seconds.
func (c *Client) send(ctx context.Context, request *rest.Request) ([]byte, error) {
	ctx, cancel := context.WithTimeout(withoutLogging(ctx), requestTimeout)
	defer cancel()
	result := request.MaxRetries(0).Do(ctx)
	if err := result.Error(); err != nil {
		if !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			// The load balancer may send a new connection to a healthier server.
			c.transport.CloseIdleConnections()
		}
		return nil, c.wrapError(err)
	}
	return result.Raw()
}

func decode[T any](body []byte, err error) (T, error) {
	var value T
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(body, &value); err != nil {
		return value, fmt.Errorf("could not decode the API response: %w", err)
	}
	return value, nil
}

// withoutLogging returns a context in which client-go writes no log messages to the terminal.
func withoutLogging(ctx context.Context) context.Context {
	return klog.NewContext(ctx, klog.Logger{})
}
