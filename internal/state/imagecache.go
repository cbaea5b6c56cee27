package state

// ImageCache is the image cache that a generation's nodes are told of. It is zero if they are told of none.
type ImageCache struct {
	// Dir is the cache directory.
	Dir          string   `json:"dir"`
	Repositories []string `json:"repositories"`
}

// CacheIdentity holds the image cache's certificates and key. Every generation shares it.
func (p Paths) CacheIdentity() string { return p.join("private", "image-cache.pem") }
