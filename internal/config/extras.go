package config

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/upikit/upikit/ignition"
	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/assets/signature"
	"github.com/upikit/upikit/internal/certs"
	"github.com/upikit/upikit/internal/config/diskcheck"
	"github.com/upikit/upikit/report"
)

// CheckExtras reads the manifests, objects, keys, certificate and Butane files that lab.yaml refers to, so that errors in them are
// reported before anything is downloaded or created. It returns warnings about the files.
func (in Inputs) CheckExtras(ctx context.Context, built report.Plan) ([]report.Finding, error) {
	parsed, _ := release.Parse(in.Lab.Release)
	maxSpec := ignition.MaxSpec(parsed.Major, parsed.Minor)
	manifests, err := ignition.ReadManifests(ctx, in.Lab.Manifests, maxSpec)
	if err != nil {
		return nil, err
	}
	if _, err := in.Objects.Read(ctx); err != nil {
		return nil, err
	}
	if _, err := signature.ReadKeys(in.Lab.Signatures.Keys); err != nil {
		return nil, err
	}
	var files []string
	for _, node := range built.Nodes {
		files = append(files, node.Butane...)
	}
	slices.Sort(files)
	files = slices.Compact(files)
	for _, file := range files {
		if _, err := ignition.Snippet(ctx, file, maxSpec); err != nil {
			return nil, err
		}
	}

	for _, manifest := range manifests {
		files = append(files, manifest.Source)
	}
	var warnings []report.Finding
	if own := in.Lab.Addons.TLS; own.CertFile != "" {
		warnings, err = certs.Files{CertFile: own.CertFile, KeyFile: own.KeyFile, Domain: built.Domain}.Check()
		if err != nil {
			return nil, err
		}
	}
	for _, file := range slices.Compact(files) {
		warnings = append(warnings, diskcheck.File(file, built)...)
	}
	return in.Lab.AcceptWarnings.Filter(warnings), nil
}

// PreviewExtras runs CheckExtras for a preview. A missing butane program or a permission error is listed in the preview
// instead of being returned.
func (in Inputs) PreviewExtras(ctx context.Context, preview *report.Preview) error {
	warnings, err := in.CheckExtras(ctx, preview.Plan)
	preview.Findings = append(preview.Findings, warnings...)
	if err == nil {
		return nil
	}
	if report.Classify(err, report.KindOther).Kind == report.KindHost || errors.Is(err, fs.ErrPermission) {
		preview.Unobserved = append(preview.Unobserved, "the files that lab.yaml refers to: "+err.Error())
		return nil
	}
	return err
}
