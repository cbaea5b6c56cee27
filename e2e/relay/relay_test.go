package main

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// relayTo joins both halves, and returns the outer one's URL.
func relayTo(t *testing.T, addresses ...string) string {
	t.Chdir(t.TempDir())
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() { _ = serve(listener, toCluster(func() []string { return addresses })) }()
	outer := httptest.NewServer(toRig(socket))
	t.Cleanup(outer.Close)
	return outer.URL
}

func TestStreamsFromTheFirstClusterThatAnswers(t *testing.T) {
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, r.Host+r.RequestURI)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	t.Cleanup(page.Close)
	stopped := httptest.NewServer(nil)
	url := relayTo(t, stopped.Listener.Addr().String(), page.Listener.Addr().String())
	stopped.Close()

	response, err := http.Get(url + "/events?since=1")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	line, err := bufio.NewReader(response.Body).ReadString('\n')
	if want := page.Listener.Addr().String() + "/events?since=1\n"; err != nil || line != want {
		t.Errorf("the open stream returned %q, %v; want %q", line, err, want)
	}
}

func TestAnswersWithoutARig(t *testing.T) {
	t.Chdir(t.TempDir())
	for host, want := range map[string]int{
		"127.0.0.1:8080":    http.StatusServiceUnavailable,
		"localhost:9000":    http.StatusServiceUnavailable,
		"[::1]:9000":        http.StatusServiceUnavailable,
		"site.example:8080": http.StatusMisdirectedRequest,
	} {
		answer := httptest.NewRecorder()
		toRig(socket).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://"+host+"/", nil))
		if answer.Code != want {
			t.Errorf("%s returned %d, want %d", host, answer.Code, want)
		}
	}
}

func TestSkipsAPortInUse(t *testing.T) {
	other := httptest.NewServer(nil)
	defer other.Close()
	taken := other.Listener.Addr().(*net.TCPAddr).Port
	if _, err := listenFrom(taken, taken); err == nil || !strings.Contains(err.Error(), "--port") {
		t.Errorf("got error %v, want one that mentions --port", err)
	}
	listener, err := listenFrom(taken, taken+portsToTry)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if got := listener.Addr().(*net.TCPAddr); got.Port <= taken || !got.IP.IsLoopback() {
		t.Errorf("it listens on %s, want a loopback port above %d", got, taken)
	}
}
