// Package config turns the input files, the flags and a cluster's record into one value, and plans from it.
// A command reads and parses each file once, so a file may be a pipe.
package config

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/warning"
	"github.com/upikit/upikit/report"
)

// Flags say which cluster is meant, and override its files. The zero value of each is its default.
type Flags struct {
	File, Lab, Cluster string
	// Installer, Release and Workers override lab.yaml.
	Installer, Release string
	Workers            *int
	// WorkersSetBy is the command that set Workers, such as "upikit node add". It is empty for the --workers flag.
	WorkersSetBy string
	// Without is the worker to remove first when the number of workers goes down.
	Without string
}

// Loader finds and reads the input files for one command. It is for one goroutine.
type Loader struct {
	Flags
	Store state.Store

	files    map[string]*file
	accepted atomic.Pointer[warning.Accepted]
}

// NewLoader returns a loader that has read nothing yet.
func NewLoader(flags Flags, store state.Store) *Loader {
	return &Loader{Flags: flags, Store: store, files: map[string]*file{}}
}

// AcceptedWarnings returns the warnings that lab.yaml accepts. If the command has not read the file,
// it returns the ones in the cluster's record. Unlike the other methods, any goroutine may call it.
func (l *Loader) AcceptedWarnings() warning.Accepted {
	if accepted := l.accepted.Load(); accepted != nil {
		return *accepted
	}
	return nil
}

// Load reads the two files. What the record remembers fills in for what is not given.
// The files may be faulty: [Inputs.Plan] says so.
func (l *Loader) Load(ctx context.Context, record state.Record) (Inputs, error) {
	if err := l.checkFlags(); err != nil {
		return Inputs{}, err
	}
	installFile, err := l.installConfigFile(ctx, record)
	if err != nil {
		return Inputs{}, err
	}
	labFile, err := l.labFile(ctx, record, installFile)
	if err != nil {
		return Inputs{}, err
	}
	in := l.parse(installFile, labFile, record)
	if in.Install != nil && l.Cluster != "" && in.Install.Name != l.Cluster && !report.HasErrors(in.findings) {
		return Inputs{}, report.Errorf(report.KindUsage, "%s describes cluster %s, not %s", installFile.path, in.Install.Name, l.Cluster).
			WithRemedy("Name the right file with -f, or leave --cluster out.")
	}
	return in, nil
}

// LoadRecorded is Load for the files that a cluster was made from, wherever the command is run.
func (l *Loader) LoadRecorded(ctx context.Context, record state.Record) (Inputs, error) {
	flags := Flags{Cluster: record.Plan.Cluster, Workers: l.Workers, WorkersSetBy: l.WorkersSetBy}
	recorded := Loader{Flags: flags, Store: l.Store, files: l.files}
	return recorded.Load(ctx, record)
}

// LoadDefaults stands in for the install-config that `init` would write. A lab.yaml and the flags still count.
func (l *Loader) LoadDefaults(ctx context.Context) (Inputs, error) {
	if err := l.checkFlags(); err != nil {
		return Inputs{}, err
	}
	standIn := newFile("the default install-config", ".", []byte("{apiVersion: v1, baseDomain: lab.internal, metadata: {name: okd}, platform: {none: {}}}"), nil)
	labFile, err := l.labFile(ctx, state.Record{}, standIn)
	if err != nil {
		return Inputs{}, err
	}
	in := l.parse(standIn, labFile, state.Record{})
	// The stand-in's own warnings are about nothing that the user wrote.
	in.findings = slices.DeleteFunc(in.findings, func(f report.Finding) bool { return f.File == standIn.path })
	return in, nil
}

// LabAlone is as much of lab.yaml as can be read, for a cluster whose record cannot say where libvirt is.
func (l *Loader) LabAlone(ctx context.Context) *labconfig.Lab {
	labFile, _ := l.labFile(ctx, state.Record{}, &file{dir: relativeDir(l.LocalFile())}) // Without one the defaults apply.
	if labFile == nil {
		return labconfig.Default()
	}
	lab, _ := labFile.lab()
	return lab
}

// parse applies the flags. labFile is nil if there is none.
func (l *Loader) parse(installFile, labFile *file, record state.Record) Inputs {
	remembered := record.Sources
	in := Inputs{
		Lab: labconfig.Default(), Digest: installFile.digest(),
		Sources: state.Sources{
			InstallConfig: Absolute(installFile.path),
			Release:       cmp.Or(l.Release, remembered.Release), Installer: cmp.Or(program(l.Installer), remembered.Installer),
		},
		workers: l.Workers, workersSetBy: l.WorkersSetBy, without: l.Without, installData: installFile.data,
	}
	install, findings := installFile.installConfig()
	in.Install = install
	in.findings = slices.Clone(findings)
	if installFile.piped {
		in.Sources.Piped = state.Piped{InstallConfig: true, Dir: Absolute(installFile.dir)}
	}
	if labFile != nil {
		lab, findings := labFile.lab()
		in.Lab = new(*lab)
		in.findings = append(in.findings, findings...)
		in.labData = labFile.data
		in.Sources.Lab = Absolute(labFile.path)
		if labFile.piped {
			in.Sources.Piped.Lab = true
			in.Sources.Piped.Dir = Absolute(labFile.dir)
		}
	}
	l.accepted.Store(&in.Lab.AcceptWarnings)
	if !record.Generation.AnyNodeBooted() {
		in.findings = append(in.findings, l.rememberedFlags(remembered, in.Lab)...)
	}
	in.Lab.Release = cmp.Or(in.Sources.Release, in.Lab.Release)
	in.Lab.Installer = cmp.Or(in.Sources.Installer, in.Lab.Installer)
	return in
}

// installConfigFile reads the file that was named, else the one in the working directory, else the remembered one.
// With --cluster the remembered one comes before the working directory's.
func (l *Loader) installConfigFile(ctx context.Context, record state.Record) (*file, error) {
	remembered := record.Sources
	path := cmp.Or(l.LocalFile(), remembered.InstallConfig)
	if l.Cluster != "" {
		path = cmp.Or(l.File, remembered.InstallConfig, path)
	}
	switch isRemembered := Absolute(path) == remembered.InstallConfig; {
	case path == "":
		return nil, report.Errorf(report.KindConfig, "there is no install-config.yaml here").
			WithRemedy("`upikit init` writes one to start from; -f names one elsewhere.")
	case isRemembered && remembered.Piped.InstallConfig && l.File == "" && !isRegular(path):
		return l.readCopy(ctx, record, path, state.Paths.PipedInstallConfig)
	case isRemembered && !Present(path):
		return nil, report.Errorf(report.KindConfig, "the cluster was made from %s, which is gone", path).
			WithRemedy("Put it back, or name its new place with -f.")
	}
	return l.read(ctx, path)
}

// labFile reads the file that was named, else the one that went with this install-config before, else the one beside it.
// A remembered file that has gone missing never means "back to the defaults". The result is nil if there is none.
func (l *Loader) labFile(ctx context.Context, record state.Record, installFile *file) (*file, error) {
	remembered := record.Sources
	path := l.Lab
	sameInstallConfig := Absolute(installFile.path) == remembered.InstallConfig || installFile.piped && Absolute(installFile.dir) == remembered.Dir()
	if path == "" && sameInstallConfig && (remembered.Piped.Lab || Present(remembered.Lab)) {
		path = remembered.Lab
	}
	path = cmp.Or(path, FindYAML(installFile.dir, "lab"), remembered.Lab)
	switch isRemembered := Absolute(path) == remembered.Lab; {
	case path == "":
		return nil, nil
	case isRemembered && remembered.Piped.Lab && l.Lab == "" && !isRegular(path):
		return l.readCopy(ctx, record, path, state.Paths.PipedLab)
	case isRemembered && !Present(path):
		return nil, report.Errorf(report.KindConfig, "the cluster was made with %s, which is gone", path).
			WithRemedy("Put it back, or name its new place with --lab. An empty file gives the defaults.")
	}
	return l.read(ctx, path)
}

// OtherOrigin reports whether the cluster was made from other files, which still exist and say something else.
func (l *Loader) OtherOrigin(ctx context.Context, in Inputs, record state.Record) bool {
	before := record.Sources
	samePlace := before.InstallConfig == in.Sources.InstallConfig
	if before.Piped.InstallConfig || in.Sources.Piped.InstallConfig {
		samePlace = before.Dir() == in.Sources.Dir()
	}
	if before.InstallConfig == "" || samePlace {
		return false
	}
	first, err := l.LoadRecorded(ctx, record)
	return err == nil && (!bytes.Equal(first.installData, in.installData) || !bytes.Equal(first.labData, in.labData))
}
