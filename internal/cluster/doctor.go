package cluster

import (
	"cmp"
	"context"
	"errors"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/config/labconfig"
	"github.com/upikit/upikit/internal/config/plan"
	"github.com/upikit/upikit/internal/diagnose/doctor"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// Doctor runs every check of the host against the cluster at hand or, with none, the
// default one. It changes nothing, and without root says what it could not look at.
func Doctor(ctx context.Context, o Options) (report.Checkup, error) {
	record, _, err := o.recorded()
	nothingAtHand := errors.Is(err, ErrNothingAtHand)
	var in inputs
	if nothingAtHand {
		record = state.New()
		in, err = o.defaultInputs()
	} else if err == nil {
		in, err = o.read(record)
	}
	if err != nil {
		return report.Checkup{}, err
	}
	// A daemon that hangs is one of the things to report.
	patience, cancel := context.WithTimeout(ctx, doctor.LibvirtLimit)
	defer cancel()
	libvirt := connect(patience, in.lab.Libvirt.URI)
	defer libvirt.close()
	taken, unseen := o.claims(patience, record, libvirt)
	in.free, _ = o.freeMemory(patience, in, record, libvirt) // the check of the hosts names one that is away
	built, _, err := o.planDespiteClash(in, record, taken)
	if err != nil {
		return report.Checkup{}, err
	}
	pin(&record, in, built)
	subject := o.world(state.View("", record), in, libvirt).Subject()
	subject.Claims = func() ([]plan.Claim, error) { return taken, unseen }
	checkup := doctor.Run(ctx, subject, doctor.Names(doctor.Always), o.SkipChecks)
	checkup.DefaultPlan = nothingAtHand
	return checkup, ctx.Err()
}

// defaultInputs stand in for the install-config that `init` would write. A lab.yaml and the flags still count.
func (o Options) defaultInputs() (inputs, error) {
	in := inputs{lab: labconfig.Default()}
	in.install, in.findings = installconfig.Parse("the default install-config",
		[]byte("{apiVersion: v1, baseDomain: lab.internal, metadata: {name: okd}, platform: {none: {}}}"))
	if path := cmp.Or(o.Lab, findYAML(".", "lab")); path != "" {
		in.lab, in.findings = labconfig.Load(path)
	}
	in.lab.Release = cmp.Or(o.Release, in.lab.Release)
	return in, o.checkFlags()
}
