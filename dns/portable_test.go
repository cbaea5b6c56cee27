package dns

import (
	"go/build"
	"slices"
	"testing"
)

// TestOtherSystemsNeedNoLinuxCalls reads the imports, because compiling for another system takes too long.
func TestOtherSystemsNeedNoLinuxCalls(t *testing.T) {
	macOS := build.Default
	macOS.GOOS = "darwin"
	pkg, err := macOS.ImportDir(".", 0)
	must(t, err)
	if slices.Contains(pkg.Imports, "golang.org/x/sys/unix") {
		t.Errorf("move the system calls at %v to a file for Linux", pkg.ImportPos["golang.org/x/sys/unix"])
	}
}
