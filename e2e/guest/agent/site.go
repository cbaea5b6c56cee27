package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
)

// siteAddress is where e2e/host/init serves the release site to the guests. The site's name resolves to an address
// on the host's loopback interface, which they cannot reach.
const siteAddress = "198.18.0.80:80"

// site is the rig's release site.
type site struct {
	url    string
	client *http.Client
}

func guestSite() site {
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, siteAddress)
	}
	transport := &http.Transport{DialContext: dial, DisableKeepAlives: true}
	return site{"http://releases.rig.test", &http.Client{Timeout: dialTimeout, Transport: transport}}
}

func (s site) get(url string) ([]byte, error) {
	response, err := s.client.Get(url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}

// payloadVersion stands in for pulling a release image and reading its version.
func (s site) payloadVersion(image string) (string, error) {
	_, digest, _ := strings.Cut(image, "@")
	if digest == "" {
		return "", fmt.Errorf("the rig's registry has no tag %s", image)
	}
	name, err := s.get(s.url + "/payloads/" + digest)
	return strings.TrimSpace(string(name)), err
}
