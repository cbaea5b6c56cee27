// Package byhand deals with services that a person runs instead of upikit: it asks them
// what a node would, and stops those that a lesson started.
package byhand

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/internal/layout"
	"github.com/upikit/upikit/report"
)

const askLimit = 3 * time.Second

// Services are the servers at one address.
type Services struct {
	Plan report.Plan
	// Files maps each name that the web server must have to the file that it must equal.
	Files map[string]string
	// port moves a standard port, for a server that cannot have it.
	port map[uint16]uint16
}

func (s Services) address(port uint16) string {
	if moved, ok := s.port[port]; ok {
		port = moved
	}
	return netip.AddrPortFrom(s.Plan.Services, port).String()
}

// Missing says, a sentence each, what the nodes would miss.
func (s Services) Missing(ctx context.Context) []string {
	return slices.Concat(s.missingNames(ctx), s.missingPorts(ctx), s.missingFiles(ctx))
}

func (s Services) missingPorts(ctx context.Context) (missing []string) {
	for _, port := range layout.BalancedPorts() {
		conn, err := (&net.Dialer{Timeout: askLimit}).DialContext(ctx, "tcp", s.address(port))
		if err != nil {
			missing = append(missing, fmt.Sprintf("no balancer listens on %s", s.address(port)))
			continue
		}
		conn.Close()
	}
	return missing
}

func (s Services) missingFiles(ctx context.Context) (missing []string) {
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		fault, err := s.compare(ctx, name)
		if err != nil {
			return append(missing, "no web server answers on "+s.address(layout.PortFiles))
		}
		if fault != "" {
			missing = append(missing, "http://"+s.address(layout.PortFiles)+"/"+name+" "+fault)
		}
	}
	return missing
}

// compare goes by size alone for the boot files, which are large, and for bootstrap.ign, which only its node may read.
func (s Services) compare(ctx context.Context, name string) (fault string, err error) {
	info, err := os.Stat(s.Files[name])
	if err != nil {
		return "has not been rendered yet", nil //nolint:nilerr // It is no fault of the server's.
	}
	guarded, method := name == "bootstrap.ign", http.MethodGet
	if guarded || strings.HasPrefix(name, "boot/") {
		method = http.MethodHead
	}
	response, body, err := s.fetch(ctx, method, name, info.Size()+1)
	if err != nil {
		return "", err
	}
	const stale = "is not this install's file"
	switch {
	case guarded && response.StatusCode == http.StatusForbidden:
	case response.StatusCode != http.StatusOK:
		return fmt.Sprintf("gives %d %s", response.StatusCode, http.StatusText(response.StatusCode)), nil
	case method == http.MethodHead && response.ContentLength >= 0 && response.ContentLength != info.Size():
		return stale, nil
	case method == http.MethodGet:
		if want, _ := os.ReadFile(s.Files[name]); !bytes.Equal(body, want) {
			return stale, nil
		}
	}
	return "", nil
}

// Serves says whether the web server has a file.
func (s Services) Serves(ctx context.Context, name string) bool {
	response, _, err := s.fetch(ctx, http.MethodHead, name, 0)
	return err == nil && response.StatusCode == http.StatusOK
}

type answer struct {
	StatusCode    int
	ContentLength int64
}

func (s Services) fetch(ctx context.Context, method, name string, limit int64) (answer, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+s.address(layout.PortFiles)+"/"+name, nil)
	if err != nil {
		return answer{}, nil, err
	}
	// A transport of its own takes no proxy from the environment.
	client := http.Client{Timeout: askLimit, Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}}
	response, err := client.Do(request)
	if err != nil {
		return answer{}, nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, limit))
	return answer{response.StatusCode, response.ContentLength}, body, err
}
