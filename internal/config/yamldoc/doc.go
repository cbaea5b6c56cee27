// Package yamldoc reads YAML files that people have typed or pasted. It repairs mistakes that have only one possible
// meaning, records the position of each value, and collects all findings instead of stopping at the first.
package yamldoc

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/upikit/upikit/internal/text/textfile"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// These are the limits for a file. MaxSize also limits the size after aliases are expanded.
const (
	MaxSize  = 1 << 20
	maxDepth = 64
	// maxFindings keeps a file that is not a config at all from flooding the terminal.
	maxFindings = 500
)

// Doc is a parsed file with the findings that have been recorded for it so far.
type Doc struct {
	path string
	// dir is the base directory for relative paths in the file.
	dir      string
	root     Value
	places   map[string]Place
	findings []report.Finding
}

// Load reads a file. If it cannot, the Doc has no root and a finding says why.
func Load(path string) *Doc {
	data, err := ReadFile(path)
	if err != nil {
		d := &Doc{path: path}
		d.add(Unreadable(path, err))
		return d
	}
	return Parse(path, data)
}

// Unreadable returns the finding for a file that could not be read.
func Unreadable(path string, err error) report.Finding {
	return Place{File: path}.Errorf("Check the path and the file's permissions.", "cannot read the file: %v", err)
}

// ReadFile reads at most one byte more than MaxSize. Its errors do not repeat the path.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	return data, withoutPath(err)
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// Parse reads data as the contents of path.
func Parse(path string, data []byte) *Doc { return ParseIn(filepath.Dir(path), path, data) }

// ParseIn is Parse for a file with relative paths that start from dir, such as a file read from a pipe.
func ParseIn(dir, path string, data []byte) *Doc {
	d := &Doc{path: path, dir: dir, places: map[string]Place{}}
	if len(data) > MaxSize {
		d.add(d.at(1, 1).Errorf("Check that this is the right file.", "the file is larger than 1 MiB"))
		return d
	}
	text, hasInvalidBytes := textfile.Decode(data)
	if parsed := d.parse(d.cleanLines(text), hasInvalidBytes); parsed != nil {
		if root := d.expand(parsed); root != nil {
			d.root = Value{doc: d, node: root, place: d.at(root.Line, root.Column)}
		}
	}
	return d
}

// Root returns the top-level value, which is absent in an empty file. It reports false if the file could not be parsed.
func (d *Doc) Root() (Value, bool) { return d.root, d.root.doc != nil }

// Findings returns all findings in the file's order.
func (d *Doc) Findings() []report.Finding {
	findings := slices.Clone(d.findings)
	slices.SortStableFunc(findings, func(a, b report.Finding) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return findings
}

// Locate returns the position of a field that was read, or of its nearest parent if it is absent.
func (d *Doc) Locate(field string) Place {
	for end := len(field); end > 0; end-- {
		if end < len(field) && field[end] != '.' && field[end] != '[' {
			continue
		}
		if place, ok := d.places[field[:end]]; ok {
			place.Field = field
			return place
		}
	}
	return Place{File: d.path, Line: 1, Column: 1, Field: field}
}

func (d *Doc) at(line, column int) Place {
	return Place{File: d.path, Line: max(line, 1), Column: max(column, 1)}
}

func (d *Doc) add(finding report.Finding) {
	switch {
	case len(d.findings) < maxFindings:
		d.findings = append(d.findings, finding)
	case len(d.findings) == maxFindings:
		d.findings = append(d.findings, d.at(finding.Line, finding.Column).Errorf(
			"Check that this is the right file.", "the file has more than %d findings; the rest are not shown", maxFindings))
	}
}

// Place is the position of a field in a file.
type Place struct {
	File         string
	Line, Column int
	Field        string
}

// Errorf returns an error finding at this position.
func (p Place) Errorf(remedy, format string, args ...any) report.Finding {
	return report.Finding{
		Severity: report.SeverityError, File: p.File, Line: p.Line, Column: p.Column, Field: p.Field,
		Message: fmt.Sprintf(format, args...), Remedy: remedy,
	}
}

// Warnf returns a warning at this position.
func (p Place) Warnf(id warning.ID, remedy, format string, args ...any) report.Finding {
	finding := p.Errorf(remedy, format, args...)
	finding.Severity = report.SeverityWarning
	finding.ID = string(id)
	return finding
}
