package imagecache

import (
	"io"
	"net/http"
	"net/netip"
	"sync"
	"time"
)

// retries tells a client's second try at a blob from the same address's pull in a later install.
type retries struct {
	mu      sync.Mutex
	asked   map[asking]time.Time
	checked map[string]bool
}

type asking struct {
	client netip.Addr
	blob   string
}

// first notes an asking, and says whether it is the first retry that anyone has made of that blob.
func (r *retries) first(a asking, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.asked == nil {
		r.asked, r.checked = map[asking]time.Time{}, map[string]bool{}
	}
	last, again := r.asked[a]
	r.asked[a] = now
	if !again || now.Sub(last) > failureMemory || r.checked[a.blob] {
		return false
	}
	r.checked[a.blob] = true
	return true
}

// recheck hashes a stored blob that a client soon asks for again, as one does that has refused it.
// A blob that the disk has damaged is dropped, or every retry would fail alike. Each is hashed once.
func (c *Cache) recheck(r *http.Request, o object) {
	client, _ := netip.ParseAddrPort(r.RemoteAddr)
	if r.Method != http.MethodGet || !c.store.has(o.name()) || !c.retries.first(asking{client.Addr(), o.reference}, time.Now()) {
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
