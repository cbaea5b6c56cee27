package csr

import (
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/upikit/upikit/report"
)

// checkNames allows a serving certificate the node's own names and address, a client
// certificate none, and neither any other extension.
func checkNames(content *x509.CertificateRequest, kind string, node report.Node, domain string) error {
	count, err := countAltNames(content)
	switch {
	case err != nil:
		return err
	case kind == KindClient && count > 0:
		return errors.New("it asks for alternative names, which a kubelet's client certificate never has")
	case kind == KindServing && count == 0:
		return errors.New("it asks for a serving certificate with no name or address")
	case count != len(content.DNSNames)+len(content.IPAddresses):
		return errors.New("it asks for an alternative name that is neither a DNS name nor an address")
	}
	own := []string{node.Hostname, node.Name}
	if domain != "" {
		own = append(own, node.Name+"."+domain)
	}
	for _, name := range content.DNSNames {
		if !slices.Contains(own, name) {
			return fmt.Errorf("the name %q is not %s's", name, node.Name)
		}
	}
	for _, ip := range content.IPAddresses {
		if address, _ := netip.AddrFromSlice(ip); address.Unmap() != node.Address {
			return fmt.Errorf("the address %s is not %s's, which is %s", ip, node.Name, node.Address)
		}
	}
	return nil
}

// countAltNames reads the extension itself, because crypto/x509 skips the types of name that it does not know.
func countAltNames(content *x509.CertificateRequest) (int, error) {
	count := 0
	for _, extension := range content.Extensions {
		if !extension.Id.Equal(asn1.ObjectIdentifier{2, 5, 29, 17}) {
			return 0, fmt.Errorf("it asks for the extension %s, which a kubelet never does", extension.Id)
		}
		var names []asn1.RawValue
		if rest, err := asn1.Unmarshal(extension.Value, &names); err != nil || len(rest) > 0 {
			return 0, errors.New("its alternative names cannot be read")
		}
		count += len(names)
	}
	return count, nil
}
