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

// PlaceholderPullSecret is the value that OKD accepts instead of a real pull secret.
const PlaceholderPullSecret = `{"auths":{"fake":{"auth":"` + placeholderAuth + `"}}}`

const (
	placeholderAuth  = "aWQ6cGFzcwo="
	pullSecretRemedy = "Paste the whole pull secret between single quotes. For OKD, you can remove the key."
	// minPassword is the length of the shortest registry password that is redacted on its own. Redacting a shorter one
	// would also hide ordinary words.
	minPassword = 6
)

// readPullSecret reads pullSecret. Its findings never quote the value, not even as part of a parser error.
func (r reader) readPullSecret(v yamldoc.Value) {
	r.pullSecret = PlaceholderPullSecret
	if v.Present() {
		r.pullSecret = r.normalizePullSecret(v)
	}
	if r.pullSecret != "" {
		r.secrets = append(r.secrets, r.pullSecret)
	}
	r.fields["pullSecret"] = r.pullSecret
}

func (r reader) normalizePullSecret(v yamldoc.Value) string {
	text, ok := secretText(v)
	if !ok {
		return ""
	}
	if strings.Contains(text, "...") || strings.Contains(text, "…") {
		v.Errorf(pullSecretRemedy, "the pull secret is incomplete: it contains \"...\", as in an example")
		return ""
	}
	var secret struct {
		// Entries keep whatever else a registry login wrote.
		Auths map[string]map[string]any `json:"auths"`
	}
	if json.Unmarshal([]byte(text), &secret) != nil {
		if !v.RefusePlaceholder() {
			v.Errorf(pullSecretRemedy, `the pull secret is not JSON of the form {"auths":{"<registry>":{"auth":"<base64>"}}}`)
		}
		return ""
	}
	if len(secret.Auths) == 0 {
		v.Errorf(pullSecretRemedy, "the pull secret has no registries under auths")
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
			v.Errorf("Generate the value with `printf user:password | base64 -w0`. For OKD, you can remove pullSecret.",
				"the auth value of registry %d of %d (in alphabetical order) is not user:password in base64, "+
					"so the bootstrap node would fail to pull images", i+1, len(secret.Auths))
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
	compact, _ := json.Marshal(secret) // This cannot fail, because the value was decoded from JSON.
	return string(compact)
}

// secretText returns the secret as JSON without white space, which line wrapping may have put anywhere.
func secretText(v yamldoc.Value) (string, bool) {
	var text string
	if v.IsMap() {
		encoded, _ := json.Marshal(v.Data()) // After an error the text is empty, and is rejected as invalid JSON.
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
