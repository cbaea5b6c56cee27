package imagecache

import (
	"io"
	"net/http"
	"net/netip"
	"sync"
	"time"
)

// retries distinguishes a client's retry of a blob from a pull by the same address in a later install.
type retries struct {
	mu          sync.Mutex
	lastRequest map[blobRequest]time.Time
	checked     map[string]bool
}

type blobRequest struct {
	client netip.Addr
	blob   string
}

// isFirstRetry records a request, and reports whether it is the first retry of that blob by any client.
func (r *retries) isFirstRetry(a blobRequest, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lastRequest == nil {
		r.lastRequest = map[blobRequest]time.Time{}
		r.checked = map[string]bool{}
	}
	last, again := r.lastRequest[a]
	r.lastRequest[a] = now
	if !again || now.Sub(last) > failureRetention || r.checked[a.blob] {
		return false
	}
	r.checked[a.blob] = true
	return true
}

// recheck verifies the digest of a stored blob when a client soon requests it again, which suggests that the
// client rejected it. A corrupt blob is deleted, because otherwise every retry would fail. Each blob is verified
// only once.
func (c *Cache) recheck(r *http.Request, o object) {
	client, _ := netip.ParseAddrPort(r.RemoteAddr)
	if r.Method != http.MethodGet || !c.store.has(o.name()) || !c.retries.isFirstRetry(blobRequest{client.Addr(), o.reference}, time.Now()) {
		return
	}
	file, err := c.store.openAndTouch(o.name())
	if err != nil {
		return
	}
	defer file.Close()
	sum := newSum()
	if _, err := io.Copy(sum, file); err != nil || !sum.matches(o) {
		c.log.Warn("a stored blob is corrupt; downloading it again", "blob", o.reference, "removal", c.store.remove(o.name()))
	}
}
