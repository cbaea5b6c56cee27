package lab

import (
	"cmp"
	"context"
	"debug/buildinfo"
	"os/exec"
	"path/filepath"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/host/program"
	"github.com/upikit/upikit/report"
)

// callWithProgram is like call, but first finds the upikit binary. Use it for an operation
// that may start the services, or compare the running services with that binary.
func callWithProgram[T any](ctx context.Context, c Cluster, operation func(context.Context, cluster.Options) (T, error)) (none T, _ error) {
	path, err := findUpikit(cmp.Or(c.Program, "upikit"))
	if err != nil {
		return none, err
	}
	return call(program.WithPath(ctx, path), c, operation)
}

// findUpikit returns the absolute path of the upikit binary. It rejects a wrapper script,
// because the file is copied and then run in a sandbox with access to few other files.
func findUpikit(name string) (string, error) {
	const remedy = "Install upikit on PATH, or set Program to its path."
	path, err := exec.LookPath(name)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return "", report.Errorf(report.KindHost, "cannot find the upikit binary, which runs the services: %w", err).WithRemedy(remedy)
	}
	if info, err := buildinfo.ReadFile(path); err != nil || info.Path != "github.com/upikit/upikit/cmd/upikit" {
		return "", report.Errorf(report.KindHost, "%s is not a upikit binary, or cannot be read", path).WithRemedy(remedy)
	}
	return path, nil
}
