// Package statuspage shows a cluster's status in a browser: what its services currently observe, and what the last
// command reported. It is read-only and runs no diagnosis.
package statuspage

import (
	"embed"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/upikit/upikit/internal/services/control"
)

//go:embed assets templates
var files embed.FS

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// Source is where the page's data comes from.
type Source struct {
	Domain  func() string
	Observe func() control.Observations
	// Report is nil if the services run standalone.
	Report func() (control.Report, error)
}

// Page is the handler of the status port.
type Page struct {
	source Source
	routes *http.ServeMux
	// rendering limits all viewers together to one CPU core, because the process must also serve the nodes.
	rendering sync.Mutex
}

// New creates a Page.
func New(source Source) *Page {
	p := &Page{source: source, routes: http.NewServeMux()}
	p.Handle("/{$}", p.renderHandler("text/html; charset=utf-8", newHTML()))
	p.Handle("/status.json", p.renderHandler("application/json", asJSON))
	p.Handle("/stats", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		// http.Redirect would make the address absolute, which is wrong behind a proxy's prefix.
		w.Header().Set("Location", "./#backends")
		w.WriteHeader(http.StatusFound)
	}))
	p.Handle("/assets/{name}", http.FileServerFS(files))
	return p
}

// Handle adds a route for GET and HEAD, behind the same check of the Host header.
func (p *Page) Handle(path string, handler http.Handler) { p.routes.Handle("GET "+path, handler) }

func (p *Page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
	if !isAllowedHost(r.Host, p.source.Domain()) {
		http.Error(w, "The status page is not available under this host name. Use an IP address, localhost, or a name in the cluster's domain.", http.StatusForbidden)
		return
	}
	p.routes.ServeHTTP(w, r)
}

// isAllowedHost checks the Host header. It rejects names that another site could point at this address in order to
// read the page from a visitor's browser (DNS rebinding).
func isAllowedHost(header, domain string) bool {
	host := strings.ToLower(strings.TrimSuffix((&url.URL{Host: header}).Hostname(), "."))
	_, err := netip.ParseAddr(host)
	return err == nil || host == "localhost" || strings.HasSuffix("."+host, "."+strings.ToLower(domain))
}

func (p *Page) renderHandler(contentType string, render func(view) ([]byte, error)) http.Handler {
	body := func() ([]byte, error) {
		p.rendering.Lock()
		defer p.rendering.Unlock()
		return render(buildView(p.source, time.Now()))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		data, err := body()
		if err != nil {
			http.Error(w, "cannot render the status page: "+err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", contentType)
		_, _ = w.Write(data)
	})
}
