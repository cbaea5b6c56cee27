package main

import (
	"errors"
	"testing"

	"github.com/upikit/upikit/report"
)

func TestPlanExitStatus(t *testing.T) {
	done := report.Step{State: report.StepDone}
	unknown := report.Step{State: report.StepUnknown}
	for name, c := range map[string]struct {
		preview report.Preview
		want    error
	}{
		"done":       {report.Preview{Steps: []report.Step{done, done}}, nil},
		"unknown":    {report.Preview{Steps: []report.Step{unknown, done}}, exitStatus(4)},
		"unobserved": {report.Preview{Steps: []report.Step{done}, Unobserved: []string{"libvirt"}}, exitStatus(4)},
		"drifted":    {report.Preview{Steps: []report.Step{unknown, {State: report.StepDrifted}}}, exitStatus(9)},
		"conflict":   {report.Preview{Steps: []report.Step{done, {State: report.StepConflict}}}, exitStatus(9)},
	} {
		if got := planExitStatus(c.preview); !errors.Is(got, c.want) {
			t.Errorf("%s: got %#v, want %#v", name, got, c.want)
		}
	}
}
