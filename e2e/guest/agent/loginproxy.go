package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
)

const (
	// While the file loginProxyFlagFile exists, a master sends new API connections through its login proxy. The proxy
	// adds a second TLS connection, which is too slow on emulated CPUs to use in every test.
	loginProxyFlagFile = "/etc/rig-login"
	loginProxyAddress  = "127.0.0.1:6446"
)

// serveLoginProxy adds the features that `oc login` needs, which OpenShift's kube-apiserver has and the upstream one
// does not. It advertises the OAuth server, and accepts that server's tokens. It forwards all other requests to the
// real API server, impersonating the sender.
func serveLoginProxy(c *cluster, server string) error {
	admin, err := connect(c.path(adminKubeconfig))
	if err != nil {
		return err
	}
	config, err := loginProxyTLS(c)
	if err != nil {
		return err
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: server})
	transport := admin.client.Transport.(*http.Transport)
	transport.TLSClientConfig.ServerName = "api-int." + c.domain
	transport.MaxIdleConnsPerHost = 32
	proxy.Transport = transport
	proxy.FlushInterval = -1

	mux := http.NewServeMux()
	mux.HandleFunc("GET /.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"issuer": "%[1]s", "authorization_endpoint": "%[1]s/oauth/authorize", "token_endpoint": "%[1]s/oauth/token"}`,
			"https://"+oauthHost+".apps."+c.domain)
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		user, groups := identify(r)
		if user == "" {
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
			return
		}
		r.Header.Del("Authorization")
		r.Header.Set("Impersonate-User", user)
		r.Header["Impersonate-Group"] = groups
		proxy.ServeHTTP(w, r)
	})
	return serveWith(context.Background(), loginProxyAddress, config, mux)
}

// loginProxyTLS returns a TLS config with the API server's certificates for the load balancer's names. It trusts the
// same clients as the API server.
func loginProxyTLS(c *cluster) (*tls.Config, error) {
	clients, err := os.ReadFile(c.tls("kube-apiserver-complete-client-ca-bundle.crt"))
	if err != nil {
		return nil, err
	}
	config := &tls.Config{ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: x509.NewCertPool(), NextProtos: []string{"h2", "http/1.1"}}
	config.ClientCAs.AppendCertsFromPEM(clients)
	// The first certificate is for clients that send no server name, such as health checks. Its key is the fastest to
	// sign with.
	for _, name := range []string{"ingress", "kube-apiserver-lb-server", "kube-apiserver-internal-lb-server"} {
		certificate, err := tls.LoadX509KeyPair(c.tls(name+".crt"), c.tls(name+".key"))
		if err != nil {
			return nil, err
		}
		config.Certificates = append(config.Certificates, certificate)
	}
	return config, nil
}

// identify returns the user and groups of a request's sender. The user is empty if the token is not valid.
func identify(r *http.Request) (user string, groups []string) {
	if len(r.TLS.PeerCertificates) > 0 {
		subject := r.TLS.PeerCertificates[0].Subject
		return subject.CommonName, subject.Organization
	}
	token, given := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !given {
		return "system:anonymous", nil
	}
	switch user, valid := userOfToken(token); {
	case !valid:
		return "", nil
	case user == kubeadminUser:
		return user, []string{"system:cluster-admins"}
	default:
		return user, []string{"system:authenticated:oauth"}
	}
}
