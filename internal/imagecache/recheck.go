package imagecache

import (
	"io"
	"net/http"
	"net/netip"
	"strings"
)

type asking struct {
	client netip.Addr
	blob   string
}

// recheck hashes a stored blob that a client asks for again, as one does that has refused it.
// A blob that the disk has damaged is dropped, or every retry would fail alike. Each is hashed once.
func (c *Cache) recheck(r *http.Request, o object) {
	client, _ := netip.ParseAddrPort(r.RemoteAddr)
	if r.Method != http.MethodGet || !strings.HasPrefix(o.reference, "sha256:") || !c.store.has(o.name()) {
		return
	}
	if _, again := c.asked.LoadOrStore(asking{client.Addr(), o.reference}, true); !again {
		return
	}
	if _, checked := c.asked.LoadOrStore(asking{blob: o.reference}, true); checked {
		return
	}
	file, err := c.store.use(o.name())
	if err != nil {
		return
	}
	defer file.Close()
	sum := newSum()
	if _, err := io.Copy(sum, file); err != nil || !sum.matches(o) {
		c.log.Warn("a stored blob is damaged, and is fetched again", "blob", o.reference, "removal", c.store.remove(o.name()))
	}
}
