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

// silentFor is how long a server that did not answer stays at the back of the list.
const silentFor = 15 * time.Second

// upstreams chooses the servers to forward to.
type upstreams struct {
	self netip.AddrPort

	mu     sync.Mutex
	silent map[netip.AddrPort]time.Time
}

// list returns at least one server, best first.
func (u *upstreams) list(cfg Config) ([]netip.AddrPort, error) {
	servers := cfg.Upstreams
	if len(servers) == 0 {
		var err error
		if servers, err = readResolvConf(cmp.Or(cfg.ResolvConf, "/etc/resolv.conf")); err != nil {
			return nil, err
		}
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	maps.DeleteFunc(u.silent, func(_ netip.AddrPort, at time.Time) bool { return time.Since(at) > silentFor })
	servers = slices.DeleteFunc(slices.Clone(servers), u.isSelf)
	if len(servers) == 0 {
		return nil, errors.New("the only upstream DNS server is this server itself")
	}
	slices.SortStableFunc(servers, func(a, b netip.AddrPort) int { return u.silent[a].Compare(u.silent[b]) })
	return servers, nil
}

func (u *upstreams) markSilent(server netip.AddrPort) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.silent[server] = time.Now()
}

func (u *upstreams) isSelf(server netip.AddrPort) bool {
	return server.Port() == u.self.Port() && server.Addr().Unmap() == u.self.Addr().Unmap()
}

// readResolvConf runs for each forward: the file is tiny, and a VPN may replace it at any moment.
func readResolvConf(path string) ([]netip.AddrPort, error) {
	// With no file or no server in it, the C library asks the local machine.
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
