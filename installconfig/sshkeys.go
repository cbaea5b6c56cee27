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

const sshKeyRemedy = "Paste the content of a public key file, such as ~/.ssh/id_ed25519.pub, on one line, or specify the path of that file."

// keyReader collects SSH public keys. Its findings never quote a value, because it may be a private key.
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

// keepFIPSKeys removes the keys that a node in FIPS mode does not accept. The installer rejects a file that starts with
// such a key.
func (r reader) keepFIPSKeys(v yamldoc.Value) {
	const remedy = "Create a key with `ssh-keygen -t ecdsa`, or set `fips: false`."
	var rejected []string
	r.config.SSHKeys = slices.DeleteFunc(r.config.SSHKeys, func(line string) bool {
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if err != nil || slices.Contains([]string{ssh.KeyAlgoRSA, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521}, key.Type()) {
			return false
		}
		rejected = append(rejected, key.Type())
		return true
	})
	switch types := strings.Join(distinct(rejected), " and "); {
	case types == "":
	case len(r.config.SSHKeys) == 0:
		v.Errorf(remedy, "in FIPS mode, nodes accept only RSA and ECDSA keys, not %s", types)
	default:
		v.Warnf(warning.IgnoredInput, "Remove those keys.", "in FIPS mode, nodes accept only RSA and ECDSA keys, so keys of type %s are ignored", types)
	}
}

func (k *keyReader) read(v yamldoc.Value, text string, followPaths bool) {
	if strings.Contains(text, "PRIVATE KEY") || strings.Contains(text, "PuTTY-User-Key-File") {
		v.Errorf(sshKeyRemedy, "this is a private key, which must not leave your computer")
		return
	}
	lines := strings.Split(yamldoc.Straighten(text), "\n")
	if len(lines) > 1 && !isQuoted(lines[0]) {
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
			v.Warnf(warning.IgnoredInput, sshKeyRemedy, "%s is a placeholder and is ignored; upikit adds its own key", which)
		case k.start.MatchString(line):
			k.readLine(v, line, which)
		case followPaths && strings.HasSuffix(line, ".pub"):
			k.readFile(v, line)
		case v.RefusePlaceholder():
			return
		default:
			v.Errorf(sshKeyRemedy, "%s is neither a public key nor the path of a .pub file", which)
		}
	}
}

func isQuoted(line string) bool { return unquote(line) != strings.TrimSpace(line) }

// readLine reads the keys on one line. There can be several, because YAML folds the lines of a quoted value into one.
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
			v.Errorf(sshKeyRemedy, "%s is cut off, wrapped or damaged", which)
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
	// An invalid byte is harmless in a key's comment. Anywhere else, the key does not parse.
	text, _ := textfile.Decode(data)
	text = strings.TrimSpace(text)
	switch {
	case err != nil:
		v.Errorf(sshKeyRemedy, "cannot read %s: %v", yamldoc.Quote(written), err)
	case text == "" || len(data) > yamldoc.MaxSize:
		v.Errorf(sshKeyRemedy, "%s is empty or larger than 1 MiB", yamldoc.Quote(written))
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
		item = strings.TrimSpace(item)
		if !seen[item] {
			seen[item] = true
			kept = append(kept, item)
		}
	}
	return kept
}
