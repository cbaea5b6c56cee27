package secrets

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

// minSecretLength prevents a placeholder such as "pass" from causing ordinary words to be redacted.
const minSecretLength = 6

// newReplacer returns a Replacer that redacts each line of the secrets in all of its encodings.
func newReplacer(secrets []string) *strings.Replacer {
	var forms []string
	for _, secret := range secrets {
		for line := range strings.Lines(secret) {
			line = strings.TrimSpace(line)
			if len(line) >= minSecretLength && !strings.HasPrefix(line, "-----") {
				forms = append(forms, encodings(line)...)
			}
		}
	}
	// Sort the longest first: if two strings match at the same position, a Replacer uses the one that is listed
	// first.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, form := range slices.Compact(forms) {
		if len(form) >= minSecretLength {
			pairs = append(pairs, form, Mark)
		}
	}
	return strings.NewReplacer(pairs...)
}

// encodings returns a secret as plain text and in its JSON, URL and base64 encodings.
func encodings(secret string) []string {
	quoted, _ := json.Marshal(secret) // Marshalling a string cannot fail.
	forms := []string{secret, string(quoted[1 : len(quoted)-1]), url.QueryEscape(secret), url.PathEscape(secret), url.User(secret).String()}
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		forms = append(forms, encoding.EncodeToString([]byte(secret)))
		// Inside longer base64 text, the secret starts at one of three offsets. Its first and last characters also
		// depend on the neighbouring bytes, so they are left out.
		for offset := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, offset), secret...))
			forms = append(forms, encoded[(offset*8+5)/6:(offset+len(secret))*8/6])
		}
	}
	return forms
}

// PullSecret returns the sensitive values in a pull secret: each credential, the password inside it, and the
// owner's email address.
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
