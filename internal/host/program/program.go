// Package program says which file is upikit. The services and the units run it, and it is
// the running program unless that is somebody else's, which calls upikit as a library.
package program

import (
	"context"
	"os"
)

type key struct{}

// With has everything that is done under the context take the file at path for upikit.
func With(ctx context.Context, path string) context.Context {
	return context.WithValue(ctx, key{}, path)
}

// ToRun is upikit's path.
func ToRun(ctx context.Context) (string, error) {
	if path, named := ctx.Value(key{}).(string); named {
		return path, nil
	}
	return os.Executable()
}

// ToRead opens upikit even after the running program's file was replaced or deleted.
func ToRead(ctx context.Context) string {
	if path, named := ctx.Value(key{}).(string); named {
		return path
	}
	return "/proc/self/exe"
}
