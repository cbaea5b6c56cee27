// Package signature verifies the signatures of release images, as the cluster version operator does. A signature is an
// OpenPGP signed message whose content names the image's digest.
package signature

import "slices"

// Status is the outcome of a verification.
type Status string

// The outcomes of a verification.
const (
	// Good means that a trusted key signed the image.
	Good Status = "good"
	// Missing means that every store responded, and none has a signature.
	Missing Status = "missing"
	// Unreachable means that no signature was found, and that a store could not be read.
	Unreachable Status = "unreachable"
	// UnknownKey means that there is a signature, but no trusted key that was valid when it was made.
	UnknownKey Status = "unknown-key"
	// Bad means that there is no good signature, and that one is damaged, altered, revoked or for another image.
	Bad Status = "bad"
)

// Result is the result of a verification.
type Result struct {
	Status Status
	// Fingerprint identifies the signer, in upper-case hex. For an unknown key, it may be only the key id.
	Fingerprint string
	// Signature is the signature's file, if Status is Good or UnknownKey.
	Signature []byte
	// Detail is a clause that says why the status is not Good. It contains no credentials.
	Detail string
}

// outranks reports whether r, and not other, describes an image for which both were found.
func (r Result) outranks(other Result) bool {
	order := []Status{Missing, Unreachable, UnknownKey, Bad, Good}
	return slices.Index(order, r.Status) > slices.Index(order, other.Status)
}

// Remedy says how to get a good signature. It is empty if the status is Good.
func (r Result) Remedy() string {
	switch r.Status {
	case Missing:
		return "The signature of a new release can be late. If you use a mirror, add a store under `signatures.stores` in lab.yaml."
	case Unreachable:
		return "Check the network and the proxy, or add a store that this host can reach under `signatures.stores` in lab.yaml."
	case UnknownKey:
		return "Update upikit, or get the current key from https://github.com/openshift/cluster-update-keys, " +
			"and add it under `signatures.keys` in lab.yaml or save it in " + HostKeysDir + "."
	case Bad:
		return "Do not install this release from this source. If you use a mirror or your own store, copy the release and its signatures again. " +
			"Otherwise, choose another release from `upikit releases`."
	}
	return ""
}
