package signature

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// upstreamTestData returns the test data of the cluster's own verifier. The module is downloaded by its version, and is
// not in go.mod, so none of its code can reach upikit.
func upstreamTestData(t *testing.T) string {
	const (
		module = "github.com/openshift/library-go@v0.0.0-20251107090138-0de9712313a5"
		sum    = "h1:Gq8jCFgSrilZ2ZHjQleFZWlblikc1aaRZ0hqs+yvrP4="
	)
	if testing.Short() {
		t.Skip("this test downloads a module")
	}
	download := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", module)
	download.Dir = t.TempDir()
	output, err := download.Output()
	var downloaded struct{ Dir, Sum string }
	if err != nil || json.Unmarshal(output, &downloaded) != nil || downloaded.Sum != sum {
		t.Fatalf("cannot download %s with the checksum %s: %v\n%s", module, sum, err, output)
	}
	return filepath.Join(downloaded.Dir, "pkg", "verify", "testdata")
}

func decompressed(signature []byte) []byte {
	if compressed, ok := must(packet.Read(bytes.NewReader(signature))).(*packet.Compressed); ok {
		return must(io.ReadAll(compressed.Body))
	}
	return signature
}

func TestRealSignatures(t *testing.T) {
	data := upstreamTestData(t)
	store := filepath.Join(data, "signatures")
	for name, c := range map[string]struct {
		digest, fingerprint string
		keys                Keys
	}{
		"Red Hat's, in version 3, with the built-in key": {
			"sha256:e3f12513a4b22a2d7c0e7c9207f52128113758d9d68c7d06b11a0ac7672966f7", "567E347AD0044ADE55BA8A5F199E2F91FD431D51", must(OCP().Keys()),
		},
		"the first CI key's": {
			"sha256:edd9824f0404f1a139688017e7001370e2f3fbc088b94da84506653b473fe140", "D04761B116203B0C0859B61628B76E05B923888E",
			must(ReadKeys([]string{filepath.Join(data, "keyrings", "combined.txt")})),
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := Verifier{Keys: c.keys, Stores: []string{store}}.Verify(t.Context(), "mirror.example/release@"+c.digest)
			if got.Status != Good || got.Fingerprint != c.fingerprint {
				t.Fatalf("got %s by %s: %s", got.Status, got.Fingerprint, got.Detail)
			}
			wantResult(t, Verifier{Keys: must(OKD().Keys()), Stores: []string{store}}.Verify(t.Context(), c.digest), UnknownKey, c.fingerprint[24:])

			good := must(os.ReadFile(filepath.Join(store, fileName(c.digest, 1))))
			plain := decompressed(good)
			check := func(digest string, signature []byte) Result {
				result, _ := c.keys.check(digest, signature)
				return result
			}
			wantResult(t, check(c.digest, plain), Good, "")
			wantResult(t, check(c.digest, altered(plain)), Bad, "does not match key")
			wantResult(t, check(digestOf(image), good), Bad, "different image")
			// The content is stored in chunks, so only the end of the digest is replaced.
			forged := c.digest[:len(c.digest)-4] + "0000"
			content := bytes.Replace(plain, []byte(c.digest[len(c.digest)-4:]), []byte("0000"), 1)
			wantResult(t, check(forged, content), Bad, "does not match key")
			checkMutations(t, c.keys, c.digest, good)
			checkMutations(t, c.keys, c.digest, plain)
		})
	}
}
