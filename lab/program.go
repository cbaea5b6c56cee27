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

// callWithProgram is call for an operation that may start the services, or compare them with upikit.
func callWithProgram[T any](ctx context.Context, c Cluster, operation func(context.Context, cluster.Options) (T, error)) (none T, _ error) {
	path, err := findUpikit(cmp.Or(c.Program, "upikit"))
	if err != nil {
		return none, err
	}
	return call(program.With(ctx, path), c, operation)
}

// findUpikit takes no wrapper, since the file is copied and run where little else can be reached.
func findUpikit(name string) (string, error) {
	const remedy = "Install upikit on PATH, or set Program to its path."
	path, err := exec.LookPath(name)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return "", report.Errorf(report.KindHost, "find the upikit that runs the services: %w", err).WithRemedy(remedy)
	}
	if info, err := buildinfo.ReadFile(path); err != nil || info.Path != "github.com/upikit/upikit/cmd/upikit" {
		return "", report.Errorf(report.KindHost, "%s cannot be read as the upikit program", path).WithRemedy(remedy)
	}
	return path, nil
}
