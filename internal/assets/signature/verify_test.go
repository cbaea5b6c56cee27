package signature

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/upikit/upikit/internal/assets/signature/signaturetest"
)

const (
	image      = "quay.example/okd/scos-release@sha256:1111111111111111111111111111111111111111111111111111111111111111"
	otherImage = "quay.example/okd/scos-release@sha256:2222222222222222222222222222222222222222222222222222222222222222"
	year       = 365 * 24 * 60 * 60
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func inYear(n int) func() time.Time {
	return func() time.Time { return time.Date(n, 6, 1, 0, 0, 0, 0, time.UTC) }
}

// newSigner returns a signer whose key was created in 2020. A lifetime of zero means that the key never expires.
func newSigner(lifetime uint32) *signaturetest.Signer {
	return must(signaturetest.NewSignerWith(packet.Config{Algorithm: packet.PubKeyAlgoEdDSA, Time: inYear(2020), KeyLifetimeSecs: lifetime}))
}

func keysOf(signer *signaturetest.Signer) Keys { return must(ParseKeys(signer.PublicKey())) }

func altered(data []byte) []byte {
	data = bytes.Clone(data)
	data[len(data)-1] ^= 1
	return data
}

// webStore serves the given signatures of image, and returns its URL.
func webStore(t *testing.T, signatures ...[]byte) string {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		for i, signature := range signatures {
			if r.URL.Path == "/"+signaturetest.Path(image, i+1) {
				_, _ = w.Write(signature)
				return
			}
		}
		http.NotFound(w, r)
	})
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func wantResult(t *testing.T, got Result, status Status, detail string) {
	t.Helper()
	if got.Status != status || !strings.Contains(got.Detail, detail) || strings.Contains(got.Detail, "hunter") {
		t.Errorf("got %s (%s), want %s (%s)", got.Status, got.Detail, status, detail)
	}
	if (got.Remedy() == "") != (got.Status == Good) {
		t.Errorf("%s has the remedy %q", got.Status, got.Remedy())
	}
}

func TestVerify(t *testing.T) {
	trusted := newSigner(0)
	stranger := newSigner(0)
	good := must(trusted.Sign(image))
	unknown := must(stranger.Sign(image))
	shortLived := *trusted
	shortLived.Config.SigLifetimeSecs = 60
	future := *trusted
	future.Config.Time = inYear(2100)
	withClaim := func(kind, reference, extra string) []byte {
		const format = `{"critical":{"type":%q,"image":{"docker-manifest-digest":%q},"identity":{"docker-reference":%q}%s}}`
		return must(trusted.SignContent(fmt.Sprintf(format, kind, digestOf(image), reference, extra)))
	}
	const kind = "atomic container signature"
	for name, c := range map[string]struct {
		signatures [][]byte
		status     Status
		detail     string
	}{
		"good":                      {[][]byte{good}, Good, ""},
		"good after others":         {[][]byte{altered(good), unknown, nil, good}, Good, ""},
		"from another registry":     {[][]byte{withClaim(kind, "ci.example/release:1", "")}, Good, ""},
		"this host's clock is slow": {[][]byte{must(future.Sign(image))}, Good, ""},
		"none":                      {nil, Missing, "there is no signature in http://127.0.0.1"},
		"after the ninth":           {append(make([][]byte, 9), good), Missing, ""},
		"unknown key":               {[][]byte{unknown}, UnknownKey, stranger.Entity.PrimaryKey.KeyIdString()},
		"altered":                   {[][]byte{altered(good)}, Bad, "does not match key"},
		"altered beside unknown":    {[][]byte{unknown, altered(good)}, Bad, "/signature-2)"},
		"cut off":                   {[][]byte{good[:len(good)-10]}, Bad, "damaged"},
		"not OpenPGP":               {[][]byte{[]byte("\x00garbage")}, Bad, "not an OpenPGP signed message"},
		"another image":             {[][]byte{must(trusted.Sign(otherImage))}, Bad, "different image"},
		"another image and key":     {[][]byte{must(stranger.Sign(otherImage))}, Bad, "different image"},
		"another type":              {[][]byte{withClaim("cosign", "r", "")}, Bad, "not the signature of an image"},
		"no reference":              {[][]byte{withClaim(kind, "", "")}, Bad, "not the signature of an image"},
		"an unknown field":          {[][]byte{withClaim(kind, "r", `,"only":"x"`)}, Bad, "not the signature of an image"},
		"expired":                   {[][]byte{must(shortLived.Sign(image))}, Bad, "expired on 2020-06-01"},
		"a login page":              {[][]byte{[]byte("<!DOCTYPE html><title>Log in</title>")}, Unreachable, "web page"},
		"a page with a BOM":         {[][]byte{[]byte("\ufeff<html>Log in")}, Unreachable, "web page"},
		"a page without a head":     {[][]byte{[]byte(`<meta http-equiv="refresh" content="0; url=/login">`)}, Unreachable, "web page"},
		"a proxy's message":         {[][]byte{[]byte(`{"error":"blocked"}`)}, Unreachable, "web page"},
	} {
		t.Run(name, func(t *testing.T) {
			got := Verifier{Keys: keysOf(trusted), Stores: []string{webStore(t, c.signatures...)}}.Verify(t.Context(), image)
			wantResult(t, got, c.status, c.detail)
			if isGood := c.status == Good; keysOf(trusted).Accepts(image, got.Signature) != isGood {
				t.Errorf("Accepts did not return %t", isGood)
			}
			if c.status == Good && got.Fingerprint != fmt.Sprintf("%X", trusted.Entity.PrimaryKey.Fingerprint) {
				t.Errorf("got the fingerprint %s", got.Fingerprint)
			}
		})
	}
	wantResult(t, Verifier{}.Verify(t.Context(), "quay.example/release:4.19"), Missing, "no digest")
}

func TestAKeyCountsAtTheTimeOfTheSignature(t *testing.T) {
	signer := newSigner(2 * year)
	expired := keysOf(signer)
	early := must(signer.Sign(image))
	check := func(keys Keys, signature []byte) Result {
		return Verifier{Keys: keys, Stores: []string{webStore(t, signature)}}.Verify(t.Context(), image)
	}
	wantResult(t, check(expired, early), Good, "")
	wantResult(t, check(expired, altered(early)), Bad, "does not match")

	t.Log("the publisher renews the key, and signs again")
	signer.Config.Time = inYear(2024)
	for name, identity := range signer.Entity.Identities {
		identity.SelfSignature.KeyLifetimeSecs = nil
		identity.SelfSignature.CreationTime = signer.Config.Now()
		if err := identity.SelfSignature.SignUserId(name, signer.Entity.PrimaryKey, signer.Entity.PrivateKey, nil); err != nil {
			t.Fatal(err)
		}
	}
	late := must(signer.Sign(image))
	wantResult(t, check(expired, late), UnknownKey, "signed on 2024-06-01")
	if !expired.Accepts(image, late) {
		t.Error("a cluster does not check whether a key has expired")
	}
	wantResult(t, check(append(expired, keysOf(signer)...), late), Good, "")
	wantResult(t, check(keysOf(signer), early), Good, "")

	t.Log("a revoked copy of the key overrules the others")
	if err := signer.Entity.RevokeKey(packet.KeyCompromised, "", &signer.Config); err != nil {
		t.Fatal(err)
	}
	wantResult(t, check(append(expired, keysOf(signer)...), early), Bad, "revoked")
}

type memoryCache map[string][]byte

func (m memoryCache) Signature(digest string) []byte { return m[digest] }

func (m memoryCache) SaveSignature(_ context.Context, digest string, signature []byte) error {
	m[digest] = signature
	return nil
}

func TestStores(t *testing.T) {
	signer := newSigner(0)
	good := must(signer.Sign(image))
	withLogin := func(url string) string { return strings.Replace(url, "//", "//ann:hunter2@", 1) }
	broken := withLogin(serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	private := withLogin(serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == "hunter2" {
			_, _ = w.Write(good)
		}
	}))
	dir := t.TempDir()
	file := filepath.Join(dir, signaturetest.Path(image, 1))
	if os.Mkdir(filepath.Dir(file), 0o755) != nil || os.WriteFile(file, good, 0o644) != nil {
		t.Fatal("cannot write the store")
	}
	verify := func(cache Cache, stores ...string) Result {
		return Verifier{Keys: keysOf(signer), Stores: stores, Cache: cache}.Verify(t.Context(), image)
	}
	wantResult(t, verify(nil, webStore(t), broken), Unreachable, "502 Bad Gateway")
	wantResult(t, verify(nil, "http://ann:hunter2@[/"), Unreachable, "not valid")
	wantResult(t, verify(nil, broken, webStore(t, altered(good))), Bad, "")
	wantResult(t, verify(nil, broken, webStore(t, altered(good)), dir), Good, "")
	wantResult(t, verify(nil, "file://"+dir), Good, "")
	wantResult(t, verify(nil, private), Good, "")

	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	wantResult(t, Verifier{Stores: []string{silent}, timeout: time.Millisecond}.Verify(t.Context(), image), Unreachable, "no response within 1ms")

	t.Log("a good signature is remembered, and is verified again when it is used")
	cache := memoryCache{}
	wantResult(t, verify(cache, dir), Good, "")
	wantResult(t, verify(cache, broken), Good, "")
	wantResult(t, Verifier{Cache: cache}.Verify(t.Context(), image), Missing, "")
	cache[digestOf(image)] = altered(good)
	wantResult(t, verify(cache, broken), Unreachable, "")
	wantResult(t, verify(cache, dir), Good, "")
}

// checkMutations changes, cuts and extends a good signature at random. Some bytes of a message are not signed, so a
// changed copy may still be good, but only if its content is the same.
func checkMutations(t *testing.T, keys Keys, digest string, good []byte) {
	t.Helper()
	content := must(readMessage(good)).content
	random := rand.New(rand.NewPCG(1, 2))
	statuses := map[Status]int{}
	for range 500 {
		data := bytes.Clone(good)
		at := random.IntN(len(data))
		switch random.IntN(4) {
		case 0:
			data = data[:at]
		case 1:
			data = append(data[:at:at], append([]byte{byte(random.Uint32())}, data[at:]...)...)
		default:
			data[at] ^= 1 << random.IntN(8)
		}
		result, _ := keys.check(digest, data)
		statuses[result.Status]++
		if result.Status == Good && !bytes.Equal(must(readMessage(data)).content, content) {
			t.Fatalf("accepted changed content: %x", data)
		}
	}
	if statuses[Bad] < 450 {
		t.Errorf("too few changed copies are bad: %v", statuses)
	}
}

func TestChangedSignatures(t *testing.T) {
	signer := newSigner(0)
	checkMutations(t, keysOf(signer), digestOf(image), must(signer.Sign(image)))
}
