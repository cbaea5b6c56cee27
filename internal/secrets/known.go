package secrets

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

// shortest keeps a placeholder such as "pass" from blanking ordinary words.
const shortest = 6

func replacerOf(secrets []string) *strings.Replacer {
	var forms []string
	for _, secret := range secrets {
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= shortest && !strings.HasPrefix(line, "-----") {
				forms = append(forms, encodings(line)...)
			}
		}
	}
	// A Replacer prefers the earlier of two matches at one place.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, form := range slices.Compact(forms) {
		if len(form) >= shortest {
			pairs = append(pairs, form, Mark)
		}
	}
	return strings.NewReplacer(pairs...)
}

func encodings(secret string) []string {
	quoted, _ := json.Marshal(secret) // a string always can be
	forms := []string{secret, string(quoted[1 : len(quoted)-1]), url.QueryEscape(secret), url.PathEscape(secret), url.User(secret).String()}
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		forms = append(forms, encoding.EncodeToString([]byte(secret)))
		// Inside a longer text it starts at one of three offsets, and shares its outer characters with its neighbours.
		for offset := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, offset), secret...))
			forms = append(forms, encoded[(offset*8+5)/6:(offset+len(secret))*8/6])
		}
	}
	return forms
}

// PullSecret lists what is secret in a pull secret: each credential, the password inside it, and the address of its owner.
func PullSecret(text string) []string {
	var parsed struct {
		Auths map[string]struct{ Auth, Password, IdentityToken, RegistryToken, Email string }
	}
	if json.Unmarshal([]byte(text), &parsed) != nil {
		return []string{text}
	}
	var secrets []string
	for _, entry := range parsed.Auths {
		secrets = append(secrets, entry.Auth, entry.Password, entry.IdentityToken, entry.RegistryToken, entry.Email)
		if login, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(entry.Auth, "=")); err == nil {
			_, password, _ := strings.Cut(string(login), ":")
			secrets = append(secrets, string(login), password)
		}
	}
	return secrets
}
