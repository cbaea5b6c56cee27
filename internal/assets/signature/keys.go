package signature

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"

	"github.com/upikit/upikit/internal/text/textfile"
	"github.com/upikit/upikit/report"
)

const (
	// HostKeysDir contains the keys that every lab on this host trusts.
	HostKeysDir = "/etc/upikit/release-keys"

	maxKeyFileSize = 1 << 20
	armorStart     = "-----BEGIN PGP "
	armorEnd       = "-----END PGP "
)

// Keys is a list of trusted OpenPGP public keys.
type Keys []*openpgp.Entity

// ParseKeys parses one or more public keys, in binary form or in any number of armored blocks.
func ParseKeys(data []byte) (Keys, error) {
	text, _ := textfile.Decode(data)
	text = strings.ReplaceAll(text, "\u00a0", " ") // Text that is copied from a web page can have non-breaking spaces.
	if strings.Contains(text, armorStart) {
		var err error
		data, err = dearmor(text)
		if err != nil {
			return nil, err
		}
	}
	if !startsWithPacket(data) {
		return nil, errors.New("it contains no OpenPGP public key")
	}
	keys, err := openpgp.ReadKeyRing(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("it is not a valid OpenPGP public key: %w", err)
	}
	if len(keys) == 0 {
		return nil, errors.New("it contains no OpenPGP public key")
	}
	for _, key := range keys {
		if key.PrivateKey != nil {
			return nil, errors.New("it contains a private key")
		}
	}
	return Keys(keys), nil
}

// startsWithPacket reports whether data can be binary OpenPGP data, whose first byte always has its highest bit set.
func startsWithPacket(data []byte) bool { return len(data) > 0 && data[0]&0x80 != 0 }

// dearmor decodes and joins all the armored blocks in a text. It ignores the text around them, and also indentation and
// empty lines, which change when a key is copied from a web page or a ConfigMap.
func dearmor(text string) ([]byte, error) {
	if strings.Count(text, armorEnd) != strings.Count(text, armorStart) {
		return nil, errors.New("a key is incomplete: its BEGIN or END line is missing")
	}
	var packets bytes.Buffer
	for _, block := range strings.Split(text, armorStart)[1:] {
		content, _, _ := strings.Cut(block, armorEnd)
		_, content, _ = strings.Cut(content, "\n")
		clean := []string{armorStart + "PUBLIC KEY BLOCK-----", ""}
		for line := range strings.Lines(content) {
			if isHeader := strings.Contains(line, ":"); !isHeader {
				clean = append(clean, strings.Fields(line)...)
			}
		}
		clean = append(clean, armorEnd+"PUBLIC KEY BLOCK-----")
		decoded, err := armor.Decode(strings.NewReader(strings.Join(clean, "\n")))
		if err == nil {
			_, err = io.Copy(&packets, decoded.Body)
		}
		if err != nil {
			return nil, fmt.Errorf("a key is damaged: %w", err)
		}
	}
	return packets.Bytes(), nil
}

// ReadKeys reads the keys in the given files.
func ReadKeys(paths []string) (Keys, error) {
	var all Keys
	for _, path := range paths {
		keys, err := readKeyFile(path)
		if errors.Is(err, fs.ErrPermission) {
			return nil, report.Errorf(report.KindHost, "cannot read a release key: %w", err).
				WithRemedy("Make the file readable for everyone. A public key is not a secret.")
		}
		if err != nil {
			return nil, report.Errorf(report.KindConfig, "cannot use %s as a release key: %w", path, err).
				WithRemedy("Download the public key again as a raw file, or export it with `gpg --export --armor KEY`.")
		}
		all = append(all, keys...)
	}
	return all, nil
}

func readKeyFile(path string) (Keys, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > maxKeyFileSize:
		return nil, errors.New("it is larger than 1 MiB")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return ParseKeys(data)
}

// KeyFilesIn lists the files in a directory of keys, which need not exist. It skips hidden files and editors' backups.
func KeyFilesIn(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, report.Errorf(report.KindHost, "cannot list the release keys: %w", err).
			WithRemedy("Make sure that %s is a directory that everyone can read.", dir)
	}
	var paths []string
	for _, entry := range entries {
		name := entry.Name()
		if !entry.IsDir() && !strings.HasPrefix(name, ".") && !strings.HasSuffix(name, "~") {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, nil
}
