// Package program locates the upikit binary, which the services and the systemd units run. That is normally the
// running program, but not when another program uses upikit as a library.
package program

import (
	"context"
	"os"
)

type key struct{}

// WithPath returns a context in which path is used as the upikit binary.
func WithPath(ctx context.Context, path string) context.Context {
	return context.WithValue(ctx, key{}, path)
}

// Path returns the path with which to run upikit.
func Path(ctx context.Context) (string, error) {
	if path, ok := ctx.Value(key{}).(string); ok {
		return path, nil
	}
	return os.Executable()
}

// ReadablePath returns a path from which the upikit binary can be read, even after the running program's file was
// replaced or deleted.
func ReadablePath(ctx context.Context) string {
	if path, ok := ctx.Value(key{}).(string); ok {
		return path
	}
	return "/proc/self/exe"
}
