package installconfig

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/text/placeholder"
)

// PlaceholderPullSecret is what OKD takes in place of a real pull secret.
const PlaceholderPullSecret = `{"auths":{"fake":{"auth":"` + placeholderAuth + `"}}}`

const (
	placeholderAuth = "aWQ6cGFzcwo="
	pasteSecret     = "Paste the whole pull secret between single quotes. For OKD, leave the key out."
	// minPassword is the shortest registry password redacted alone; a shorter one would blot out ordinary words.
	minPassword = 6
)

// readPullSecret quotes nothing of the value in a finding, not even through a parser's error.
func (r reader) readPullSecret(v yamldoc.Value) {
	r.pullSecret = PlaceholderPullSecret
	if v.Present() {
		r.pullSecret = r.normalSecret(v)
	}
	if r.pullSecret != "" {
		r.secrets = append(r.secrets, r.pullSecret)
	}
	r.fields["pullSecret"] = r.pullSecret
}

func (r reader) normalSecret(v yamldoc.Value) string {
	text, ok := secretText(v)
	if !ok {
		return ""
	}
	if strings.Contains(text, "...") || strings.Contains(text, "…") {
		v.Errorf(pasteSecret, "the pull secret still has the ... of an example in it")
		return ""
	}
	var secret struct {
		// Entries keep whatever else a registry login wrote.
		Auths map[string]map[string]any `json:"auths"`
	}
	if json.Unmarshal([]byte(text), &secret) != nil {
		if !v.RefusePlaceholder() {
			v.Errorf(pasteSecret, `the pull secret is not JSON of the form {"auths":{"<registry>":{"auth":"<base64>"}}}`)
		}
		return ""
	}
	if len(secret.Auths) == 0 {
		v.Errorf(pasteSecret, "the pull secret names no registry under auths")
	}
	for i, registry := range slices.Sorted(maps.Keys(secret.Auths)) {
		entry := secret.Auths[registry]
		auth, _ := entry["auth"].(string)
		if entry["auth"] == nil && entry["credsStore"] != nil {
			continue
		}
		decoded, err := base64.StdEncoding.DecodeString(auth)
		login := strings.TrimSpace(string(decoded))
		_, password, found := strings.Cut(login, ":")
		if placeholder.In(auth) {
			v.Errorf(placeholder.Remedy, "%s", placeholder.Message(""))
			continue
		}
		if err != nil || !found {
			v.Errorf("Make it with `printf user:password | base64 -w0`. For OKD, leave pullSecret out.",
				"the auth of registry %d of %d, in alphabetical order, is not base64 of user:password, so the bootstrap node could pull nothing", i+1, len(secret.Auths))
			continue
		}
		r.secrets = append(r.secrets, auth)
		if auth != placeholderAuth {
			r.secrets = append(r.secrets, login)
		}
		if len(password) >= minPassword {
			r.secrets = append(r.secrets, password)
		}
	}
	compact, _ := json.Marshal(secret) // it came from JSON
	return string(compact)
}

// secretText gives the secret as JSON without white space, which line wrapping may have put anywhere.
func secretText(v yamldoc.Value) (string, bool) {
	var text string
	if v.IsMap() {
		encoded, _ := json.Marshal(v.Data()) // on failure the empty text is refused as not JSON
		text = strings.ReplaceAll(string(encoded), `\n`, "")
	} else if written, ok := v.Verbatim(); ok {
		text = unquote(yamldoc.Straighten(written))
	} else {
		return "", false
	}
	return strings.Join(strings.Fields(text), ""), true
}

// unquote drops quotes that a block scalar kept as part of its text.
func unquote(text string) string {
	text = strings.TrimSpace(text)
	for len(text) > 1 && (text[0] == '\'' || text[0] == '"') && text[len(text)-1] == text[0] {
		text = strings.TrimSpace(text[1 : len(text)-1])
	}
	return text
}
