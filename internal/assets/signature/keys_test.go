package signature

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func fingerprints(keys Keys) []string {
	var all []string
	for _, key := range keys {
		all = append(all, fmt.Sprintf("%X", key.PrimaryKey.Fingerprint))
	}
	return all
}

func TestBuiltInKeys(t *testing.T) {
	okd := must(OKD().Keys())
	got := fingerprints(append(okd, must(OCP().Keys())...))
	want := []string{"FE526D8F6FEDC123BE219E45CF4B45E2071F0337", "6A9588F07F2D3AE7973AD2A9193E53CCD2E2F7A4", "567E347AD0044ADE55BA8A5F199E2F91FD431D51"}
	if !slices.Equal(got, want) {
		t.Fatalf("got %v", got)
	}
	for i, lastDay := range []string{"2025-03-28", "2027-03-30"} {
		key, found := okd[i].SigningKey(must(time.Parse(time.DateOnly, lastDay)))
		if !found || !wasValidAt(key, must(time.Parse(time.DateOnly, lastDay))) || wasValidAt(key, inYear(2027)()) {
			t.Errorf("%s is not valid until just after %s", got[i], lastDay)
		}
	}
}

func TestKeyFilesAsPeopleSaveThem(t *testing.T) {
	first := newSigner(0)
	second := newSigner(0)
	want := fingerprints(Keys{first.Entity, second.Entity})
	clean := string(first.PublicKey()) + string(second.PublicKey())
	var binary bytes.Buffer
	if first.Entity.Serialize(&binary) != nil || second.Entity.Serialize(&binary) != nil {
		t.Fatal("cannot serialize the keys")
	}
	for name, content := range map[string]string{
		"armored":            clean,
		"binary":             binary.String(),
		"BOM and CRLF":       "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":             must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"no final newline":   strings.TrimSpace(string(first.PublicKey())) + strings.TrimSpace(string(second.PublicKey())),
		"in a ConfigMap":     "data:\n  verifier-public-key-ci: |\n    " + strings.ReplaceAll(clean, "\n", "\n    ") + "\nkind: ConfigMap\n",
		"with headers":       "pub 4096R\n" + strings.ReplaceAll(clean, "BLOCK-----\n\n", "BLOCK-----\nComment: caf\xe9\n\n"),
		"non-breaking space": strings.Replace(clean, " ", "\u00a0", 1),
		"no empty line":      strings.ReplaceAll(clean, "\n\n", "\n"),
		"double spaced":      strings.ReplaceAll(clean, "\n", " \t\n\n"),
		"gpg --enarmor":      strings.ReplaceAll(clean, "PUBLIC KEY BLOCK", "ARMORED FILE"),
	} {
		if got, err := ParseKeys([]byte(content)); !slices.Equal(fingerprints(got), want) {
			t.Errorf("%s: got %v, %v", name, fingerprints(got), err)
		}
	}

	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		changed := []byte(clean)
		changed[random.IntN(len(changed))] = byte(random.Uint32())
		keys, err := ParseKeys(changed)
		unknown := slices.DeleteFunc(fingerprints(keys), func(f string) bool { return slices.Contains(want, f) })
		if len(unknown) > 0 || (err == nil && len(keys) == 0) {
			t.Fatalf("got %v, %v from:\n%s", fingerprints(keys), err, changed)
		}
	}
}

func TestUnusableKeyFiles(t *testing.T) {
	signer := newSigner(0)
	var private bytes.Buffer
	if err := signer.Entity.SerializePrivate(&private, nil); err != nil {
		t.Fatal(err)
	}
	for _, c := range [][2]string{
		{"", "no OpenPGP public key"},
		{"<html>The file's page on GitHub</html>", "no OpenPGP public key"},
		{"-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----\n", "no OpenPGP public key"},
		{string(signer.PublicKey()[:100]), "END line is missing"},
		{string(signer.PublicKey()[1:]) + string(signer.PublicKey()), "BEGIN or END line is missing"},
		{private.String(), "private key"},
		{string(must(signer.Sign(image))), "not a valid OpenPGP public key"},
		{strings.Repeat("a", maxKeyFileSize+1), "larger than 1 MiB"},
	} {
		path := filepath.Join(t.TempDir(), "key")
		if err := os.WriteFile(path, []byte(c[0]), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadKeys([]string{path}); err == nil || !strings.Contains(err.Error(), c[1]) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want %s", err, c[1])
		}
	}
}

func TestKeyFilesIn(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"verifier-public-key-5", ".key.swp", "key~"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := KeyFilesIn(dir); !slices.Equal(got, []string{filepath.Join(dir, "verifier-public-key-5")}) {
		t.Errorf("got %v, %v", got, err)
	}
	if got, err := KeyFilesIn(filepath.Join(dir, "absent")); got != nil || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}
