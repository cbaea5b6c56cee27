package doctor

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

type clockFacts struct {
	now          time.Time
	synchronised bool
}

func gatherClock(context.Context, Subject) (clockFacts, error) {
	// With no mode set this only reads. The kernel's bound on the error grows to 16 s once nothing corrects the clock.
	var clock unix.Timex
	if _, err := unix.Adjtimex(&clock); err != nil {
		return clockFacts{}, os.NewSyscallError("adjtimex", err)
	}
	return clockFacts{now: time.Now(), synchronised: time.Duration(clock.Maxerror)*time.Microsecond < 16*time.Second}, nil
}

func judgeClock(s Subject, f clockFacts) verdict {
	now := f.now.UTC().Format(time.DateTime) + " UTC"
	var v verdict
	switch issued := s.Record.Generation.Rendered; {
	case f.now.Before(issued.Add(-time.Minute)):
		v = warned("the clock says %s, which is before the cluster's certificates were issued (%s UTC)", now, issued.UTC().Format(time.DateTime))
	case !f.synchronised:
		v = warned("the clock is not synchronised; if %s is wrong, the nodes will refuse the install's certificates", now)
	default:
		return passed("synchronised")
	}
	return v.withRemedy("Keep it right with %s.", s.family.syncClock)
}
