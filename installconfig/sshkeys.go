package installconfig

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/upikit/upikit/internal/config/yamldoc"
	"github.com/upikit/upikit/internal/text/textfile"
	"github.com/upikit/upikit/internal/warning"
)

const pasteKey = "Paste the one line of a public key, such as ~/.ssh/id_ed25519.pub, or give that file's path."

// keyReader quotes nothing of a value in a finding, since it may be a private key.
type keyReader struct {
	start, placeholder *regexp.Regexp
	keys               []string
}

func (r reader) readSSHKeys(v yamldoc.Value) {
	k := keyReader{
		start:       regexp.MustCompile(`(?:ssh|ecdsa|sk)-\S+ +AAAA`),
		placeholder: regexp.MustCompile(`^((ssh|ecdsa|sk)-\S+ +)?([\w+/]*(\.\.\.|…)|<.*>$)`),
	}
	for _, item := range v.Items() {
		if text, ok := item.Verbatim(); ok {
			k.read(item, strings.TrimSpace(text), true)
		}
	}
	r.config.SSHKeys = distinct(k.keys)
}

// keepFIPSKeys leaves only the keys that a node in FIPS mode takes. The installer refuses a file that starts with another.
func (r reader) keepFIPSKeys(v yamldoc.Value) {
	const remedy = "Give a key made with `ssh-keygen -t ecdsa`, or turn fips off."
	var refused []string
	r.config.SSHKeys = slices.DeleteFunc(r.config.SSHKeys, func(line string) bool {
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if err != nil || slices.Contains([]string{ssh.KeyAlgoRSA, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521}, key.Type()) {
			return false
		}
		refused = append(refused, key.Type())
		return true
	})
	switch types := strings.Join(distinct(refused), " and "); {
	case types == "":
	case len(r.config.SSHKeys) == 0:
		v.Errorf(remedy, "with fips on, the nodes take only RSA and ECDSA keys, not %s", types)
	default:
		v.Warnf(warning.IgnoredInput, "Remove them.", "with fips on, the nodes take only RSA and ECDSA keys, so those of type %s are left out", types)
	}
}

func (k *keyReader) read(v yamldoc.Value, text string, followPaths bool) {
	if strings.Contains(text, "PRIVATE KEY") || strings.Contains(text, "PuTTY-User-Key-File") {
		v.Errorf(pasteKey, "this is a private key, which must not leave your computer")
		return
	}
	lines := strings.Split(yamldoc.Straighten(text), "\n")
	if len(lines) > 1 && !quoted(lines[0]) {
		lines = strings.Split(unquote(strings.Join(lines, "\n")), "\n")
	}
	for i, line := range lines {
		line = unquote(strings.TrimPrefix(strings.TrimSpace(line), "- "))
		which := "the key"
		if len(lines) > 1 {
			which = fmt.Sprintf("line %d of the keys", i+1)
		}
		switch {
		case line == "" || line[0] == '#':
		case k.placeholder.MatchString(line):
			v.Warnf(warning.IgnoredInput, pasteKey, "%s is a placeholder and is left out; upikit adds a key of its own", which)
		case k.start.MatchString(line):
			k.readLine(v, line, which)
		case followPaths && strings.HasSuffix(line, ".pub"):
			k.readFile(v, line)
		case v.RefusePlaceholder():
			return
		default:
			v.Errorf(pasteKey, "%s is neither a public key nor the path of a .pub file", which)
		}
	}
}

func quoted(line string) bool { return unquote(line) != strings.TrimSpace(line) }

// readLine takes several keys from one line too, since YAML folds the lines of a quoted value into one.
func (k *keyReader) readLine(v yamldoc.Value, line, which string) {
	starts := k.start.FindAllStringIndex(line, -1)
	from := 0
	for i := range starts {
		to := len(line)
		if i+1 < len(starts) {
			to = starts[i+1][0]
		}
		key := strings.TrimSpace(line[from:to])
		from = to
		parsed, comment, options, _, err := ssh.ParseAuthorizedKey([]byte(key))
		if err != nil {
			v.Errorf(pasteKey, "%s is cut off, wrapped or damaged", which)
			continue
		}
		body := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(parsed)))
		k.keys = append(k.keys, strings.TrimSpace(strings.Join(options, ",")+" "+body+" "+comment))
	}
}

func (k *keyReader) readFile(v yamldoc.Value, written string) {
	path, ok := v.File(written)
	if !ok {
		return
	}
	data, err := yamldoc.ReadFile(path)
	// A stray byte is harmless in a key's comment. Anywhere else, the key does not parse.
	text, _ := textfile.Decode(data)
	text = strings.TrimSpace(text)
	switch {
	case err != nil:
		v.Errorf(pasteKey, "cannot read %s: %v", yamldoc.Quote(written), err)
	case text == "" || len(data) > yamldoc.MaxSize:
		v.Errorf(pasteKey, "%s is empty or larger than 1 MiB", yamldoc.Quote(written))
	case strings.Contains(text, "\x00"):
		v.Errorf(textfile.Remedy, "%s is not valid UTF-8 text", yamldoc.Quote(written))
	default:
		k.read(v, text, false)
	}
}

// distinct trims the items and drops empty and repeated ones, keeping their order.
func distinct(lists ...[]string) []string {
	var kept []string
	seen := map[string]bool{"": true}
	for _, item := range slices.Concat(lists...) {
		if item = strings.TrimSpace(item); !seen[item] {
			seen[item] = true
			kept = append(kept, item)
		}
	}
	return kept
}
