package doctor

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

type clockFacts struct {
	now          time.Time
	synchronized bool
}

func gatherClock(context.Context, Subject) (clockFacts, error) {
	// With no mode set, adjtimex only reads. The kernel's maximum error grows to 16 s when nothing synchronizes the clock.
	var clock unix.Timex
	if _, err := unix.Adjtimex(&clock); err != nil {
		return clockFacts{}, os.NewSyscallError("adjtimex", err)
	}
	return clockFacts{now: time.Now(), synchronized: time.Duration(clock.Maxerror)*time.Microsecond < 16*time.Second}, nil
}

func judgeClock(s Subject, f clockFacts) verdict {
	now := f.now.UTC().Format(time.DateTime) + " UTC"
	var v verdict
	switch issued := s.Record.Generation.Rendered; {
	case f.now.Before(issued.Add(-time.Minute)):
		v = warned("the host's clock shows %s, which is before the cluster's certificates were issued (%s UTC)", now, issued.UTC().Format(time.DateTime))
	case !f.synchronized:
		v = warned("the host's clock is not synchronized; if its time (%s) is wrong, the nodes will reject the install's certificates", now)
	default:
		return passed("the clock is synchronized")
	}
	return v.withRemedy("Enable time synchronization with %s.", s.family.syncClock)
}
