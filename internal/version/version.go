// Package version reports the version of upikit.
package version

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is also the version of the deb and rpm packages, because `make dist` reads it from the binary.
const release = "0.1.0"

// Build identifies a binary. It leaves out the build's flags, which may contain paths from the build machine.
type Build struct {
	Version string `json:"version"`
	// Commit is empty for a build outside a git checkout.
	Commit   string `json:"commit,omitempty"`
	Modified bool   `json:"modified,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Current describes the running binary.
func Current() Build {
	build := Build{Version: release, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			switch setting.Key {
			case "vcs.revision":
				build.Commit = setting.Value
			case "vcs.modified":
				build.Modified = setting.Value == "true"
			}
		}
	}
	return build
}

func (b Build) String() string {
	source := ""
	if b.Modified {
		source = fmt.Sprintf("commit %.12s with changes, ", b.Commit)
	} else if b.Commit != "" {
		source = fmt.Sprintf("commit %.12s, ", b.Commit)
	}
	return fmt.Sprintf("upikit %s (%s%s, %s)", b.Version, source, b.Go, b.Platform)
}
