package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/upikit/upikit/e2e/installer/stamp"
	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/assets/signature"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func start(t *testing.T, dir string) sockets {
	loopback := netip.MustParseAddrPort("127.0.0.1:0")
	s := must(listen(loopback, loopback, loopback))
	done := make(chan error)
	go func(ctx context.Context) { done <- s.serve(ctx, dir, slog.New(slog.DiscardHandler)) }(t.Context())
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return s
}

// get returns the body and the URL that redirects led to.
func get(t *testing.T, url, byteRange string, status int) ([]byte, string) {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))
	request.Header.Set("Range", byteRange)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != status {
		t.Fatalf("%s: %s, want %d", url, response.Status, status)
	}
	return must(io.ReadAll(response.Body)), response.Request.URL.String()
}

// untar maps each name to its contents, or a link's name to its target.
func untar(archive []byte) map[string]string {
	entries := map[string]string{}
	reader := tar.NewReader(must(gzip.NewReader(bytes.NewReader(archive))))
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}
		entries[must(header, err).Name] = header.Linkname + string(must(io.ReadAll(reader)))
	}
}

func TestAPackedReleaseDownloadsAndVerifies(t *testing.T) {
	inputs, out := t.TempDir(), t.TempDir()
	base := "http://" + start(t, out).web.Addr().String()
	disk := make([]byte, 2*memberSize+1000)
	rand.Read(disk)
	args := []string{"pack", "--out", out, "--url", base + "/"}
	for name, data := range map[string][]byte{"installer": []byte("the installer"), "oc": []byte("the client"), "image": disk} {
		if err := os.WriteFile(filepath.Join(inputs, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
		args = append(args, "--"+name, filepath.Join(inputs, name))
	}
	if err := errors.Join(run(args), run(args)); err != nil {
		t.Fatal(err)
	}

	if _, final := get(t, base+"/okd/latest", "", http.StatusOK); final != base+"/okd/tag/4.20.0-okd-scos.0" {
		t.Errorf("latest led to %s", final)
	}
	get(t, base+"/okd/download/4.99.0/sha256sum.txt", "", http.StatusNotFound)
	list, _ := get(t, base+"/okd/download/4.20.0-okd-scos.0/sha256sum.txt", "", http.StatusOK)
	assets := map[string][]byte{}
	for line := range strings.Lines(string(list)) {
		sum, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
		assets[name], _ = get(t, base+"/"+downloads(stamp.Tag)+name, "", http.StatusOK)
		if fmt.Sprintf("%x", sha256.Sum256(assets[name])) != sum {
			t.Errorf("%s fails its checksum", name)
		}
	}
	if client := untar(assets["openshift-client-linux-4.20.0-okd-scos.0.tar.gz"]); client["oc"] != "the client" || client["kubectl"] != "oc" {
		t.Errorf("client archive: %q", client)
	}

	program := untar(assets["openshift-install-linux-4.20.0-okd-scos.0.tar.gz"])["openshift-install"]
	var release stamp.Release
	if err := release.Read(strings.NewReader(program), int64(len(program))); err != nil || !strings.HasPrefix(program, "the installer") {
		t.Fatalf("installer %q: %v", program, err)
	}
	if !bytes.Contains(assets["release.txt"], []byte("Pull From: "+release.Image+"\n")) {
		t.Errorf("release.txt does not name %q", release.Image)
	}
	field := func(key string) string {
		return regexp.MustCompile(`"` + key + `":"(.*?)"`).FindStringSubmatch(string(release.Stream))[1]
	}
	image, _ := get(t, field("location"), "", http.StatusOK)
	if !bytes.Equal(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(image))))), disk) {
		t.Error("the image does not unpack to the disk")
	}
	if field("sha256") != fmt.Sprintf("%x", sha256.Sum256(image)) || field("uncompressed-sha256") != fmt.Sprintf("%x", sha256.Sum256(disk)) {
		t.Errorf("wrong checksums in %s", release.Stream)
	}
	if rest, _ := get(t, base+"/guest.qcow2.gz", "bytes=100-", http.StatusPartialContent); !bytes.Equal(rest, image[100:]) {
		t.Error("a resumed download differs")
	}
}

func TestEachReleaseHasItsOwnImageAndSignature(t *testing.T) {
	out := t.TempDir()
	base := "http://" + start(t, out).web.Addr().String()
	input := filepath.Join(t.TempDir(), "input")
	err := os.WriteFile(input, []byte("anything"), 0o600)
	if err := errors.Join(err, packer{out: out, url: base, installer: input, oc: input, image: input}.pack()); err != nil {
		t.Fatal(err)
	}
	site := release.Store{Dir: t.TempDir(), BaseURL: base + "/okd"}
	verifier := signature.Verifier{Keys: must(signature.ReadKeys([]string{filepath.Join(out, releaseKey)})), Stores: []string{base + "/" + signatureStore}}
	exceptions := map[string]signature.Status{stamp.UnsignedTag: signature.Missing, stamp.BadlySignedTag: signature.Bad}
	listed := must(site.List(t.Context()))
	if len(listed) != len(stamp.Tags()) {
		t.Fatalf("got %v", listed)
	}
	for _, l := range listed {
		image := must(site.ReleaseImage(t.Context(), l.Release))
		if got := verifier.Verify(t.Context(), image); got.Status != cmp.Or(exceptions[l.Name], signature.Good) {
			t.Errorf("%s: got %s: %s", l.Name, got.Status, got.Detail)
		}
		installer := must(os.ReadFile(must(site.Installer(t.Context(), l.Release))))
		var stamped stamp.Release
		if err := stamped.Read(bytes.NewReader(installer), int64(len(installer))); stamped.Version != l.Name || stamped.Image != image {
			t.Errorf("%s: the installer has %s and %s: %v", l.Name, stamped.Version, stamped.Image, err)
		}
		_, digest, _ := strings.Cut(image, "@")
		if version, _ := get(t, base+"/payloads/"+digest, "", http.StatusOK); string(version) != l.Name+"\n" {
			t.Errorf("%s: its digest belongs to %s", l.Name, version)
		}
	}
}

func TestResolver(t *testing.T) {
	s := start(t, t.TempDir())
	for network, address := range map[string]string{"udp": s.dnsUDP.LocalAddr().String(), "tcp": s.dnsTCP.Addr().String()} {
		for _, c := range []struct {
			name   string
			kind   uint16
			rcode  int
			answer string
		}{
			{"Releases.RIG.test.", dns.TypeA, dns.RcodeSuccess, "127.0.0.1"},
			{"releases.rig.test.", dns.TypeAAAA, dns.RcodeSuccess, ""},
			{".", dns.TypeNS, dns.RcodeSuccess, "ns.rig.test."},
			{".", dns.TypeSOA, dns.RcodeSuccess, "ns.rig.test."},
			{"notrig.test.", dns.TypeA, dns.RcodeNameError, ""},
		} {
			client := dns.Client{Net: network, Timeout: time.Minute}
			reply, _, err := client.Exchange(new(dns.Msg).SetQuestion(c.name, c.kind), address)
			if err != nil {
				t.Fatal(err)
			}
			var answer string
			for _, record := range reply.Answer {
				answer += dns.Field(record, 1)
			}
			if reply.Rcode != c.rcode || answer != c.answer {
				t.Errorf("%s %+v: got\n%v", network, c, reply)
			}
		}
	}
}

func TestMissingFlagsAreNamed(t *testing.T) {
	err := run([]string{"serve", "--dir", t.TempDir()})
	if err == nil || !strings.Contains(err.Error(), "--address") || !strings.Contains(err.Error(), "--upstream-dns") {
		t.Errorf("got %v", err)
	}
}
