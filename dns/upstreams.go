package dns

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/miekg/dns"
)

// failurePenalty is how long a server that did not respond stays at the end of the list.
const failurePenalty = 15 * time.Second

// upstreams chooses the servers to forward to.
type upstreams struct {
	self netip.AddrPort

	mu       sync.Mutex
	failedAt map[netip.AddrPort]time.Time
}

// list returns at least one server, best first.
func (u *upstreams) list(cfg Config) ([]netip.AddrPort, error) {
	servers := cfg.Upstreams
	if len(servers) == 0 {
		var err error
		servers, err = readResolvConf(cmp.Or(cfg.ResolvConf, "/etc/resolv.conf"))
		if err != nil {
			return nil, err
		}
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	maps.DeleteFunc(u.failedAt, func(_ netip.AddrPort, at time.Time) bool { return time.Since(at) > failurePenalty })
	servers = slices.DeleteFunc(slices.Clone(servers), u.isSelf)
	if len(servers) == 0 {
		return nil, errors.New("the only upstream DNS server is this server itself")
	}
	slices.SortStableFunc(servers, func(a, b netip.AddrPort) int { return u.failedAt[a].Compare(u.failedAt[b]) })
	return servers, nil
}

func (u *upstreams) markFailed(server netip.AddrPort) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.failedAt[server] = time.Now()
}

func (u *upstreams) isSelf(server netip.AddrPort) bool {
	return server.Port() == u.self.Port() && server.Addr().Unmap() == u.self.Addr().Unmap()
}

// readResolvConf returns the name servers in a resolv.conf file. It is called for each forwarded query, because
// the file is tiny and a VPN may replace it at any time.
func readResolvConf(path string) ([]netip.AddrPort, error) {
	// Like the C library, use the local machine if the file is missing or lists no server.
	local := []netip.AddrPort{netip.MustParseAddrPort("127.0.0.1:53")}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return local, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	conf, err := dns.ClientConfigFromReader(file)
	if err != nil {
		return nil, err
	}
	var servers []netip.AddrPort
	for _, server := range conf.Servers {
		if address, err := netip.ParseAddr(server); err == nil {
			servers = append(servers, netip.AddrPortFrom(address, 53))
		}
	}
	if len(servers) == 0 {
		return local, nil
	}
	return servers, nil
}
