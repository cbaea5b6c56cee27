package teach

import (
	"context"

	"github.com/upikit/upikit/report"
)

func (t tutor) teachDoctor(context.Context) (Tutorial, error) {
	look := []string{"ip route", "date --utc"}
	if t.record.Plan.Virtual() {
		look = append([]string{"virsh version", "free -h"}, look...)
	}
	return Tutorial{Review: nothingMissing, Lesson: report.Lesson{
		Why: "Most installs that fail do so in silence, long after the mistake, and for a reason that the host could have shown at the start: " +
			"too little memory, a slow disk, a subnet in use, a wrong clock.",
		Actions: []report.Action{act("Look at the host. No other route may overlap "+t.record.Plan.Subnet.String()+". `upikit doctor` checks this and more.", look...)},
	}}, nil
}
