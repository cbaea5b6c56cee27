package ignition

import (
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/coreos/ignition/v2/config"
	"github.com/coreos/ignition/v2/config/v3_2/types"

	"github.com/upikit/upikit/report"
)

const hostnamePath = "/etc/hostname"

// Node contains the settings that distinguish one machine from the others of its role.
type Node struct {
	Hostname string
	// RoleURL must serve exactly the bytes of RoleConfig. The node's config contains their hash, not the bytes.
	RoleURL    string
	RoleConfig []byte
	// Snippets are Ignition configs, merged after the role's. A later one overrides an earlier one.
	Snippets [][]byte
}

// Render returns the node's config in spec 3.2.0. The same Node always produces the same bytes.
func (n Node) Render() ([]byte, error) {
	const label = `[a-z0-9]([a-z0-9-]*[a-z0-9])?`
	if len(n.Hostname) > 63 || !regexp.MustCompile(`^`+label+`(\.`+label+`)*$`).MatchString(n.Hostname) {
		return nil, report.Errorf(report.KindConfig, "%.80q is not a valid hostname for a node", n.Hostname).
			WithRemedy("Use at most 63 lower-case letters, digits, hyphens and dots.")
	}
	if n.RoleURL == "" || len(n.RoleConfig) == 0 {
		return nil, errors.New("render the config of " + n.Hostname + ": the role config or its URL is missing")
	}
	merge := []types.Resource{{
		Source:       &n.RoleURL,
		Verification: types.Verification{Hash: new(fmt.Sprintf("sha512-%x", sha512.Sum512(n.RoleConfig)))},
	}}
	for position, snippet := range n.Snippets {
		what := fmt.Sprintf("snippet %d of %s", position+1, n.Hostname)
		if err := checkConfig(what, snippet, newestSpec); err != nil {
			return nil, err
		}
		if err := checkKeepsHostname(what, snippet); err != nil {
			return nil, err
		}
		merge = appendOrMoveToEnd(merge, dataURL(snippet))
	}
	raw, err := json.Marshal(types.Config{
		Ignition: types.Ignition{Version: types.MaxVersion.String(), Config: types.IgnitionConfig{Merge: merge}},
		Storage: types.Storage{Files: []types.File{{
			Node:          types.Node{Path: hostnamePath, Overwrite: new(true)},
			FileEmbedded1: types.FileEmbedded1{Mode: new(0o644), Contents: types.Resource{Source: new("data:," + n.Hostname + "%0A")}},
		}}},
	})
	if err == nil {
		err = validate(raw)
	}
	if err != nil {
		return nil, fmt.Errorf("render the config of %s: %w", n.Hostname, err)
	}
	return withoutEmptyObjects(raw), nil
}

// withoutEmptyObjects removes the empty objects that Ignition's types produce, to make the config readable. The pattern
// cannot match inside a string, because quotes are escaped there.
func withoutEmptyObjects(raw []byte) []byte {
	empty := regexp.MustCompile(`,"\w+":\{\}|(\{)"\w+":\{\},?`)
	for empty.Match(raw) {
		raw = empty.ReplaceAll(raw, []byte("$1"))
	}
	return raw
}

// appendOrMoveToEnd appends a source and removes any earlier copy, because Ignition rejects duplicates. A role and its
// node may both list the same source.
func appendOrMoveToEnd(merge []types.Resource, source string) []types.Resource {
	var kept []types.Resource
	for _, resource := range merge {
		if *resource.Source != source {
			kept = append(kept, resource)
		}
	}
	return append(kept, types.Resource{Source: &source})
}

func dataURL(data []byte) string {
	return "data:;base64," + base64.StdEncoding.EncodeToString(data)
}

// checkKeepsHostname rejects a snippet that changes a node's hostname, because the node's certificate requests would
// then never be approved.
func checkKeepsHostname(what string, snippet []byte) error {
	parsed, _, err := config.Parse(snippet)
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	for _, file := range parsed.Storage.Files {
		if file.Path == hostnamePath {
			return report.Errorf(report.KindConfig, "%s writes %s, but a node must keep its planned hostname", what, hostnamePath).
				WithRemedy("Remove /etc/hostname from the config. upikit sets the hostname.")
		}
	}
	return nil
}
