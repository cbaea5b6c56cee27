package httpserve

import (
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type text struct{ *strings.Reader }

func (text) Close() error { return nil }

func content() (io.ReadSeekCloser, error) { return text{strings.NewReader("0123456789")}, nil }

func serve(t *testing.T) (*Server, string) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	server := New(Config{}, slog.New(slog.DiscardHandler))
	done := make(chan error)
	go func() { done <- server.Serve(t.Context(), listener) }()
	t.Cleanup(func() { must(t, <-done) })
	return server, listener.Addr().String()
}

func TestRequests(t *testing.T) {
	server, address := serve(t)
	fetches := make(chan Fetch, 1)
	server.Update(Config{OnFetch: func(f Fetch) { fetches <- f }, Files: []File{
		{Path: "/a.ign", Open: content},
		{Path: "/kernel", Open: content},
		{Path: "/mine.ign", Open: content, Only: netip.MustParseAddr("127.0.0.1")},
		{Path: "/theirs.ign", Open: content, Only: netip.MustParseAddr("127.0.0.2")},
		{Path: "/gone.ign", Open: content, Withdrawn: true},
		{Path: "/late.ign"},
		{Path: "/locked.ign", Open: func() (io.ReadSeekCloser, error) { return nil, fs.ErrPermission }},
	}})
	const ignition = "application/vnd.coreos.ignition+json "
	for _, tc := range []struct {
		method, path, byteRange string
		status                  int
		body                    string
		complete                bool
	}{
		{"GET", "/a.ign", "", 200, ignition + "0123456789", true},
		{"GET", "/a.ign", "bytes=2-4", 206, ignition + "234", false},
		{"GET", "/a.ign", "bytes=8-", 206, ignition + "89", true},
		{"GET", "/a.ign", "bytes=0-1,4-5", 200, ignition + "0123456789", true},
		{"GET", "/a.ign", "bytes=50-", 416, "", false},
		{"HEAD", "/a.ign", "", 200, ignition, false},
		{"PUT", "/a.ign", "", 405, "", false},
		{"GET", "/kernel", "", 200, "application/octet-stream 0123456789", true},
		{"GET", "/mine.ign", "", 200, ignition + "0123456789", true},
		{"GET", "/theirs.ign", "bytes=0-", 403, "", false},
		{"HEAD", "/theirs.ign", "", 200, ignition, false},
		{"HEAD", "/gone.ign", "", 403, "", false},
		{"GET", "/late.ign", "", 503, "", false},
		{"GET", "/locked.ign", "", 503, "", false},
		{"GET", "/", "", 404, "", false},
		{"GET", "/x/../theirs.ign", "", 404, "", false},
	} {
		req, err := http.NewRequestWithContext(t.Context(), tc.method, "http://"+address+tc.path, nil)
		must(t, err)
		req.Header.Set("Range", tc.byteRange)
		resp, err := http.DefaultClient.Do(req)
		must(t, err)
		body, err := io.ReadAll(resp.Body)
		must(t, err)
		resp.Body.Close()
		got := resp.Header.Get("Content-Type") + " " + string(body)
		if resp.StatusCode != tc.status || (tc.body != "" && got != tc.body) || (tc.body == "" && strings.Contains(got, "0123")) {
			t.Errorf("%+v: %d %q", tc, resp.StatusCode, got)
		}
		if f := <-fetches; f != (Fetch{netip.MustParseAddr("127.0.0.1"), tc.method, tc.path, tc.status, tc.complete}) {
			t.Errorf("%+v was reported as %+v", tc, f)
		}
	}
}

func TestAnUnfinishedRequestIsDropped(t *testing.T) {
	if testing.Short() {
		t.Skip("-short: waits for a timeout")
	}
	_, address := serve(t)
	conn, err := net.Dial("tcp", address)
	must(t, err)
	defer conn.Close()
	fmt.Fprint(conn, "GET / HTTP/1.1\r\n")
	must(t, conn.SetDeadline(time.Now().Add(requestTimeout+time.Minute)))
	_, err = io.ReadAll(conn)
	must(t, err)
}
