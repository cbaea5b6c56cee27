package e2e

import (
	"slices"
	"testing"

	"github.com/upikit/upikit/e2e/installer/stamp"
	"github.com/upikit/upikit/report"
)

// TestFullReleases lists the site's releases, and fetches a signed, an unsigned and a badly signed one. It boots no node.
func TestFullReleases(t *testing.T) {
	if !inRig(t) {
		return
	}
	fetch := func(status int, release string) string {
		t.Helper()
		return expect(t, status, "upikit", "up", "--until", "release", "--release", release).stderr
	}
	contains(t, fetch(4, stamp.BadlySignedTag), "has a bad signature")
	contains(t, fetch(0, stamp.UnsignedTag), "[release-signature]", "there is no signature in "+stamp.SignatureStore)
	signed := fetch(0, "4.19")
	contains(t, signed, "using "+stamp.PreviousTag, "is signed with key")
	notContains(t, signed, "release-signature")
	contains(t, fetch(3, "4.21"), "is a preview")

	t.Log("a key that the host does not have causes a warning, until lab.yaml adds it")
	run(t, "mv", "/etc/upikit/release-keys/rig.asc", ".")
	contains(t, fetch(0, stamp.PreviewTag), "[release-signature]", "which upikit does not know")
	shell(t, `echo 'signatures: {keys: [rig.asc]}' >>lab.yaml`)
	contains(t, run(t, "upikit", "cache", "fill", "--release", "4.20"), stamp.Tag)

	t.Log("a user who is not root sees the site's releases, and what root has cached")
	shell(t, `install -m 755 "$(command -v upikit)" /run/upikit-copy; install -m 644 lab.yaml /run/lab.yaml`)
	list := asUser(65534, "env", "-C", "/run", "/run/upikit-copy", "releases", "-o", "json")
	var names []string
	for _, release := range decode[[]report.Release](t, run(t, list...)) {
		names = slices.Insert(names, 0, release.Name)
		if release.Preview != (release.Version == "4.21") || release.Cached == (release.Name == stamp.OldTag) {
			t.Errorf("wrong marks: %+v", release)
		}
	}
	if !slices.Equal(names, stamp.Tags()) {
		t.Errorf("got %v, oldest first", names)
	}

	t.Log("offline, the cache supplies the list, the version's release and its signature")
	run(t, "upikit", "destroy", "--yes")
	run(t, "iptables", "-A", "OUTPUT", "-d", "127.0.0.80", "-j", "REJECT")
	offline := expect(t, 0, "upikit", "releases")
	contains(t, offline.stderr, "showing only the releases in the cache")
	contains(t, offline.stdout, stamp.Tag)
	notContains(t, offline.stdout, stamp.OldTag)
	contains(t, fetch(0, "4.20"), "using "+stamp.Tag, "is signed with key")
	contains(t, fetch(0, stamp.UnsignedTag), "[release-signature]", "cannot read the signature store")
}
