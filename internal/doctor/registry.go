package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

var (
	errGone   = errors.New("the registry has no such image (manifest unknown)")
	errDenied = errors.New("the registry refuses the pull secret, or wants one")
)

// splitImage takes host/repository:tag or host/repository@digest apart.
func splitImage(image string) (host, repository, reference string) {
	name, digest, _ := strings.Cut(image, "@")
	host, repository, _ = strings.Cut(name, "/")
	repository, tag, _ := strings.Cut(repository, ":")
	if host == "docker.io" {
		host = "registry-1.docker.io"
	}
	return host, repository, cmp.Or(digest, tag, "latest")
}

// findManifest asks for an image's manifest as a pull begins, logging in as the registry demands.
// auth is base64 of user:password, or empty. No error quotes anything that the registry sent.
func findManifest(ctx context.Context, client *http.Client, image, auth string) error {
	host, repository, reference := splitImage(image)
	manifest := "https://" + host + "/v2/" + repository + "/manifests/" + reference
	got, err := fetch(ctx, client, http.MethodHead, manifest, "")
	if err == nil && got.status == http.StatusUnauthorized {
		var authorization string
		if authorization, err = logIn(ctx, client, got.challenge, repository, auth); err == nil {
			got, err = fetch(ctx, client, http.MethodHead, manifest, authorization)
		}
	}
	if err != nil {
		return err
	}
	return got.failure()
}

// logIn answers a challenge with the value of an Authorization header.
func logIn(ctx context.Context, client *http.Client, challenge, repository, auth string) (string, error) {
	if auth != "" {
		auth = "Basic " + auth
	}
	if !strings.HasPrefix(strings.ToLower(challenge), "bearer ") {
		return auth, nil
	}
	params := map[string]string{}
	for _, pair := range regexp.MustCompile(`(\w+)=(?:"([^"]*)"|([^,\s]*))`).FindAllStringSubmatch(challenge, -1) {
		params[strings.ToLower(pair[1])] = pair[2] + pair[3]
	}
	realm, err := url.Parse(params["realm"])
	if err != nil || realm.Scheme != "https" {
		return "", errors.New("the registry's login address is not an https URL")
	}
	query := realm.Query()
	query.Set("service", params["service"])
	query.Set("scope", "repository:"+repository+":pull")
	realm.RawQuery = query.Encode()
	got, err := fetch(ctx, client, http.MethodGet, realm.String(), auth)
	if err != nil {
		return "", err
	}
	var grant struct {
		Token       string `json:"token"`
		AccessToken string `json:"access_token"`
	}
	if got.status >= http.StatusInternalServerError {
		return "", got.failure()
	}
	if got.status != http.StatusOK || json.Unmarshal(got.body, &grant) != nil {
		return "", errDenied
	}
	return "Bearer " + cmp.Or(grant.Token, grant.AccessToken), nil
}

type reply struct {
	status    int
	challenge string
	body      []byte
}

func (r reply) failure() error {
	switch r.status {
	case http.StatusOK:
		return nil
	case http.StatusNotFound:
		return errGone
	case http.StatusUnauthorized, http.StatusForbidden:
		return errDenied
	}
	return fmt.Errorf("the registry answers with status %d", r.status)
}

func fetch(ctx context.Context, client *http.Client, method, address, authorization string) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return reply{}, err
	}
	request.Header.Set("Accept", "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "+
		"application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json")
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	response, err := client.Do(request)
	if err != nil {
		// The outer error only adds the URL, which after a redirect may hold a token.
		return reply{}, cmp.Or(errors.Unwrap(err), err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	return reply{response.StatusCode, response.Header.Get("WWW-Authenticate"), body}, err
}
