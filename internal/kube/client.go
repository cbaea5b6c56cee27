package kube

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/upikit/upikit/internal/kube/kubeconfig"
)

const (
	dialTimeout      = 2 * time.Second
	handshakeTimeout = 10 * time.Second
	// A machine that is powered off does not close its connections, so idle connections are pinged. The timeout is
	// long enough for an overloaded server to respond, because new handshakes would add to its load.
	pingAfter   = 5 * time.Second
	pingTimeout = 12 * time.Second
	idleTimeout = 15 * time.Second
)

// Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	config    *rest.Config
	transport *http.Transport
	rest      *rest.RESTClient
	clock     *clusterClock
}

// Connect creates a client for the kubeconfig's current context. It sends no request. If via is valid, the client
// dials that address directly, without a proxy, and still verifies the certificate against the API's name.
func Connect(data []byte, via netip.Addr) (*Client, error) {
	file, _, err := kubeconfig.Parse(data)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, file.CurrentContext, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, kubeconfig.InvalidError(err.Error())
	}
	statusOnly := runtime.NewScheme()
	metav1.AddToGroupVersion(statusOnly, schema.GroupVersion{Version: "v1"})
	config.NegotiatedSerializer = serializer.NewCodecFactory(statusOnly).WithoutConversion()
	config.UserAgent = "upikit"
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}

	transport, err := newTransport(config, via)
	if err != nil {
		return nil, kubeconfig.InvalidError(err.Error())
	}
	client, err := newClient(config, transport, new(clusterClock))
	if err != nil {
		return nil, kubeconfig.InvalidError(err.Error())
	}
	return client, nil
}

// newTransport creates the HTTP transport. The default of client-go takes 45 seconds to notice a dead peer.
func newTransport(config *rest.Config, via netip.Addr) (*http.Transport, error) {
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	dialer := &net.Dialer{Timeout: handshakeTimeout}
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         dialer.DialContext,
		TLSClientConfig:     tlsConfig,
		TLSHandshakeTimeout: handshakeTimeout,
		IdleConnTimeout:     idleTimeout,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout},
	}
	if config.Proxy != nil {
		transport.Proxy = config.Proxy
	}
	if via.IsValid() {
		// There is no DNS lookup and the address is local, so a server that does not respond quickly is down.
		dialer.Timeout = dialTimeout
		transport.Proxy = nil
		transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			_, port, err := net.SplitHostPort(address)
			if err != nil {
				return nil, err
			}
			return dialer.DialContext(ctx, network, net.JoinHostPort(via.String(), port))
		}
	}
	return transport, nil
}

func newClient(config *rest.Config, transport *http.Transport, clock *clusterClock) (*Client, error) {
	authenticated, err := rest.HTTPWrappersForConfig(config, clock.wrapTransport(transport))
	if err != nil {
		return nil, err
	}
	restClient, err := rest.UnversionedRESTClientForConfigAndClient(config, &http.Client{Transport: authenticated})
	if err != nil {
		return nil, err
	}
	return &Client{config: config, transport: transport, rest: restClient, clock: clock}, nil
}

// withOwnConnections returns a client that shares no connection with c. A watch pins its connection to one server
// behind the load balancer, and other requests must not be pinned to that server too.
func (c *Client) withOwnConnections() (*Client, error) {
	return newClient(c.config, c.transport.Clone(), c.clock)
}
