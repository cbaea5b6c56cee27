package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
)

const (
	verificationName = "release-verification"
	keyPrefix        = "verifier-public-key-"
	signaturesLabel  = "release.openshift.io/verification-signatures"
	// maxSignatures is the number of files that are read from one store.
	maxSignatures = 9
)

// createVerification creates the ConfigMap with the key and the store that a real release contains.
func createVerification(admin *api, s site) error {
	key, err := s.get(s.url + "/release-key.asc")
	if err != nil {
		return err
	}
	return admin.create(configMapsPath(managedNamespace), object{
		Metadata: metadata{Name: verificationName, Annotations: map[string]string{"release.openshift.io/verification-config-map": ""}},
		Data:     map[string]string{keyPrefix + "ci": string(key), "store-openshift-ci-release": s.url + "/okd/signatures"},
	})
}

// verify checks that each of the cluster's keyrings has signed the image's digest.
func (v versionOperator) verify(image string) error {
	_, digest, found := strings.Cut(image, "@")
	if !found {
		return errors.New("release images that are not accessed via digest cannot be verified")
	}
	config, err := get[object](v.admin, configMapsPath(managedNamespace)+"/"+verificationName)
	if err != nil {
		return err
	}
	signatures, err := v.findSignatures(digest, config.Data)
	if err != nil {
		return err
	}
	var remaining []string
	for _, name := range slices.Sorted(maps.Keys(config.Data)) {
		accepted := func(signature []byte) bool { return signs(config.Data[name], signature, digest) }
		if strings.HasPrefix(name, keyPrefix) && !slices.ContainsFunc(signatures, accepted) {
			remaining = append(remaining, name)
		}
	}
	if len(remaining) > 0 {
		return fmt.Errorf("unable to verify %s against keyrings: %s", digest, strings.Join(remaining, ", "))
	}
	return nil
}

// findSignatures returns the signatures for a digest from the cluster's ConfigMaps and from its stores.
func (v versionOperator) findSignatures(digest string, config map[string]string) ([][]byte, error) {
	type signatureMaps struct {
		Items []struct{ BinaryData map[string][]byte }
	}
	list, err := get[signatureMaps](v.admin, configMapsPath(managedNamespace)+"?labelSelector="+signaturesLabel)
	var signatures [][]byte
	for _, item := range list.Items {
		for name, signature := range item.BinaryData {
			if strings.HasPrefix(name, strings.Replace(digest, ":", "-", 1)) {
				signatures = append(signatures, signature)
			}
		}
	}
	for name, store := range config {
		for n := 1; strings.HasPrefix(name, "store-") && n <= maxSignatures; n++ {
			signature, missing := v.site.get(fmt.Sprintf("%s/%s/signature-%d", store, strings.Replace(digest, ":", "=", 1), n))
			if missing != nil {
				break
			}
			signatures = append(signatures, signature)
		}
	}
	return signatures, err
}

// signs reports whether signature is a message that a key of the keyring has signed, and that names the digest.
func signs(keyring string, signature []byte, digest string) bool {
	keys, err := openpgp.ReadArmoredKeyRing(strings.NewReader(keyring))
	if err != nil {
		return false
	}
	message, err := openpgp.ReadMessage(bytes.NewReader(signature), keys, nil, nil)
	if err != nil {
		return false
	}
	// The signature is checked when the body has been read to its end.
	body, err := io.ReadAll(message.UnverifiedBody)
	if err != nil || message.SignedBy == nil || message.SignatureError != nil {
		return false
	}
	var claim struct {
		Critical struct {
			Type            string
			Image, Identity map[string]string
		}
	}
	err = json.Unmarshal(body, &claim)
	critical := claim.Critical
	return err == nil && critical.Type == "atomic container signature" &&
		critical.Image["docker-manifest-digest"] == digest && critical.Identity["docker-reference"] != ""
}
