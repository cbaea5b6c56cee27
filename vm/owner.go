package vm

import (
	"encoding/xml"
	"errors"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/upikit/upikit/report"
)

// ErrForeign is wrapped by the error for an object that has the wanted name but is
// someone else's. The object is untouched.
var ErrForeign = errors.New("it is not this cluster's")

// Owner is the cluster that a network or domain belongs to.
type Owner struct {
	Cluster string
	// ID is 8 hex digits. It tells apart clusters that have had the same name.
	ID string
}

const metadataVersion = 1

// ownerMetadata is upikit's element in an object's <metadata>. It is zero for a foreign object.
type ownerMetadata struct {
	XMLName xml.Name `xml:"https://github.com/upikit/upikit owner"`
	Version int      `xml:"version,attr"`
	Cluster string   `xml:"cluster,attr"`
	ID      string   `xml:"id,attr"`
	Node    string   `xml:"node,attr,omitempty"`
	Install int      `xml:"install,attr,omitempty"`
}

func (o Owner) metadata(node string, install int) (string, error) {
	if o.Cluster == "" || !regexp.MustCompile(`^[0-9a-f]{8}$`).MatchString(o.ID) {
		return "", invalidValue("an owner needs a cluster name and an id of 8 hex digits, not %q and %q", o.Cluster, o.ID)
	}
	data, err := xml.Marshal(ownerMetadata{Version: metadataVersion, Cluster: o.Cluster, ID: o.ID, Node: node, Install: install})
	return string(data), err
}

// readOwnerMetadata takes an object's whole XML, as a namespace may be declared on its root.
func readOwnerMetadata(document string) (ownerMetadata, error) {
	var object struct {
		Metadata struct {
			Mark ownerMetadata `xml:"https://github.com/upikit/upikit owner"`
		} `xml:"metadata"`
	}
	err := xml.Unmarshal([]byte(document), &object)
	return object.Metadata.Mark, err
}

// replaceOwnerMetadata puts a new mark among a domain's metadata, in place of the old one. Other programs' elements stay.
func replaceOwnerMetadata(metadata, newMark string) string {
	decoder := xml.NewDecoder(strings.NewReader(metadata))
	for {
		start := decoder.InputOffset()
		token, err := decoder.Token()
		if err != nil {
			return metadata + newMark
		}
		element, isElement := token.(xml.StartElement)
		if isElement && decoder.Skip() == nil && element.Name == (xml.Name{Space: "https://github.com/upikit/upikit", Local: "owner"}) {
			return metadata[:start] + newMark + metadata[decoder.InputOffset():]
		}
	}
}

func (m ownerMetadata) owner() Owner { return Owner{Cluster: m.Cluster, ID: m.ID} }

// checkOwner returns nil if owner may change the object that carries m.
func (m ownerMetadata) checkOwner(owner Owner) error {
	switch {
	case m.Version > metadataVersion:
		return report.Errorf(report.KindHost, "a newer upikit made it (format %d; this one knows %d)", m.Version, metadataVersion).
			WithRemedy("use the newer upikit")
	case m.ID == "":
		return report.Errorf(report.KindHost, "%w: upikit did not make it", ErrForeign).
			WithRemedy("rename or remove it with virsh as root, or give the cluster another name")
	case m.owner() != owner:
		return report.Errorf(report.KindHost, "%w: it belongs to cluster %q with id %q", ErrForeign, m.Cluster, m.ID).
			WithRemedy("destroy that cluster with the state directory that it was made in, or give this one another name")
	default:
		return nil
	}
}

// checkName refuses a name that libvirt could not use as a file's, or XML could not carry.
func checkName(kind, name string) error {
	const longest = 200 // leaves room for suffixes in a file name of 255 bytes
	if name == "" || len(name) > longest || name[0] == '.' || !utf8.ValidString(name) ||
		strings.ContainsFunc(name, func(r rune) bool { return r == '/' || !unicode.IsPrint(r) }) {
		return invalidValue("%q cannot name a %s: use 1 to %d printable bytes, with no slash and no leading dot", name, kind, longest)
	}
	return nil
}
