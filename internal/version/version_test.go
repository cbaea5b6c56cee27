package version

import "testing"

func TestString(t *testing.T) {
	const commit = "0123456789abcdef0123456789abcdef01234567"
	for want, build := range map[string]Build{
		"upikit 1.2.3 (go1.26.0, linux/arm64)":                                   {},
		"upikit 1.2.3 (commit 0123456789ab, go1.26.0, linux/arm64)":              {Commit: commit},
		"upikit 1.2.3 (commit 0123456789ab with changes, go1.26.0, linux/arm64)": {Commit: commit, Modified: true},
	} {
		build.Version = "1.2.3"
		build.Go = "go1.26.0"
		build.Platform = "linux/arm64"
		if got := build.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
