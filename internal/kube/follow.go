package kube

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	// RetryInterval is the pause after a failure. There is no backoff: outages are a normal part of an install,
	// and a single client cannot overload the server at this rate. It is also the polling interval for what cannot
	// be watched: a server or a resource type that appears, or the passing of time.
	RetryInterval = 200 * time.Millisecond
	// relistInterval limits the duration of each watch, because a server that has lost etcd keeps its connections
	// open and sends nothing.
	relistInterval = 30 * time.Second
)

// View is the current content of a collection, sorted by name, or the error that prevented reading it.
type View[T any] struct {
	Items []T
	Err   error
}

type named[T any] interface {
	*T
	GetName() string
}

// Follow sends a view of a collection after each change, until ctx ends. A slow reader gets only the newest view.
// A resource type that does not exist yet has no items.
//
// It lists and then watches, which every server supports. The reflector of client-go is not used, because it does
// not report that its cache is stale, and backs off for up to a minute.
func Follow[T any, P named[T]](ctx context.Context, c *Client, query Query) <-chan View[T] {
	views := make(chan View[T], 1)
	publish := func(view View[T]) {
		if ctx.Err() != nil {
			return
		}
		select {
		case <-views:
		default:
		}
		views <- view
	}
	go func() {
		own, err := c.withOwnConnections()
		if err != nil {
			publish(View[T]{Err: err})
			return
		}
		defer own.transport.CloseIdleConnections()
		for {
			pause := time.After(RetryInterval)
			all, err := decode[list[T]](own.send(ctx, own.collection(query)))
			switch {
			case apierrors.IsNotFound(err):
				publish(View[T]{})
			case err != nil:
				publish(View[T]{Err: err})
			default:
				watchFrom[T, P](ctx, own, query, all, publish)
				own.transport.CloseIdleConnections()
			}
			select {
			case <-ctx.Done():
				return
			case <-pause:
			}
		}
	}()
	return views
}

// watchFrom publishes a list, and then each change to it until the watch ends. It ignores why the watch ended: the
// next list request either succeeds or reports the error.
func watchFrom[T any, P named[T]](ctx context.Context, c *Client, query Query, from list[T], publish func(View[T])) {
	objects := make(map[string]T, len(from.Items))
	for _, object := range from.Items {
		objects[P(&object).GetName()] = object
	}
	publish(viewOf(objects))

	ctx, cancel := context.WithTimeout(withoutLogging(ctx), relistInterval)
	defer cancel()
	stream, err := c.collection(query).Param("watch", "true").Param("resourceVersion", from.Metadata.ResourceVersion).MaxRetries(0).Stream(ctx)
	if err != nil {
		return
	}
	defer stream.Close()
	for events := json.NewDecoder(stream); ; {
		var event struct {
			Type   watch.EventType `json:"type"`
			Object T               `json:"object"`
		}
		if events.Decode(&event) != nil {
			return
		}
		switch name := P(&event.Object).GetName(); event.Type {
		case watch.Added, watch.Modified:
			objects[name] = event.Object
		case watch.Deleted:
			delete(objects, name)
		default:
			return
		}
		publish(viewOf(objects))
	}
}

func viewOf[T any](objects map[string]T) View[T] {
	var view View[T]
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		view.Items = append(view.Items, objects[name])
	}
	return view
}
