// Package yamldoc reads a YAML file as people really save, paste and type it.
// It repairs what has only one meaning, remembers where each value stood, and
// collects findings instead of stopping at the first.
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

// The limits of a file. MaxSize also bounds what aliases expand to.
const (
	MaxSize  = 1 << 20
	maxDepth = 64
	// maxFindings keeps a file that is not a config at all from flooding the terminal.
	maxFindings = 500
)

// Doc is one file and what was found wrong with it so far.
type Doc struct {
	path string
	// dir is where the relative paths in the file start.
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

// Unreadable is the finding for a file that could not be read.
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

// ParseIn is Parse for a file whose relative paths start from dir, such as one that came through a pipe.
func ParseIn(dir, path string, data []byte) *Doc {
	d := &Doc{path: path, dir: dir, places: map[string]Place{}}
	if len(data) > MaxSize {
		d.add(d.at(1, 1).Errorf("Check that this is the right file.", "the file is larger than 1 MiB"))
		return d
	}
	text, hasStrays := textfile.Decode(data)
	if parsed := d.parse(d.tidy(text), hasStrays); parsed != nil {
		if root := d.expand(parsed); root != nil {
			d.root = Value{doc: d, node: root, place: d.at(root.Line, root.Column)}
		}
	}
	return d
}

// Root is the top of the document, absent in an empty file. It reports false for a file that could not be parsed.
func (d *Doc) Root() (Value, bool) { return d.root, d.root.doc != nil }

// Findings returns all findings in the file's order.
func (d *Doc) Findings() []report.Finding {
	findings := slices.Clone(d.findings)
	slices.SortStableFunc(findings, func(a, b report.Finding) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return findings
}

// Locate gives the place of a field that was read, or else of the nearest field around it.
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
			"Check that this is the right file.", "more than %d findings; the rest are left out", maxFindings))
	}
}

// Place is where a field stands in a file.
type Place struct {
	File         string
	Line, Column int
	Field        string
}

// Errorf makes an error finding at the place.
func (p Place) Errorf(remedy, format string, args ...any) report.Finding {
	return report.Finding{
		Severity: report.SeverityError, File: p.File, Line: p.Line, Column: p.Column, Field: p.Field,
		Message: fmt.Sprintf(format, args...), Remedy: remedy,
	}
}

// Warnf makes a warning at the place.
func (p Place) Warnf(id warning.ID, remedy, format string, args ...any) report.Finding {
	finding := p.Errorf(remedy, format, args...)
	finding.Severity = report.SeverityWarning
	finding.ID = string(id)
	return finding
}
