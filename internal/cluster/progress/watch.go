package progress

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/diagnose"
	"github.com/upikit/upikit/internal/diagnose/observe"
	"github.com/upikit/upikit/internal/host/systemd"
	"github.com/upikit/upikit/internal/machine"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/steps/engine"
	"github.com/upikit/upikit/report"
)

// Watcher contains the arguments of Watch.
type Watcher struct {
	Store state.Store
	Fleet machine.Fleet
	// InstallConfig is used to redact secrets from the findings. It may be nil.
	InstallConfig *installconfig.Config
	Pending       *PendingStarts
	Report        engine.Reporter
	// AnnouncedDrill is the running drill that the command has already warned about, or nil.
	AnnouncedDrill *report.DrillRun
	// Abort is called with a *report.Error when it is certain that the cluster cannot become ready.
	Abort func(error)
}

// Watch monitors the cluster until stop is called. It reports each change in the nodes and the operators, and each
// finding when it appears and when it is resolved. It also updates the status page and prevents the host from sleeping.
func Watch(ctx context.Context, w Watcher) (stop func()) {
	cluster := w.Fleet.State
	// This fails on a host without logind. The command continues anyway.
	awake, sleepErr := systemd.InhibitSleep(ctx, "Installing cluster "+cluster.Record().Plan.Cluster)
	observer := &observe.Observer{State: cluster, Libvirt: w.Fleet.Connect}
	// One redactor is enough: the password exists by the first boot, and there are no findings before that.
	redactor := sync.OnceValue(func() func(string) string { return config.Redactor(cluster, w.InstallConfig).String })
	var last report.Status
	tracker := drillAwareTracker{report: w.Report, announced: w.AnnouncedDrill}
	page := newStatusWriter(ctx, w.Store, cluster)
	stopFollowing := observer.Follow(ctx, func(evidence diagnose.Evidence) {
		redact := redactor()
		w.Pending.mark(&evidence)
		if status := evidence.Status; !slices.Equal(status.Nodes, last.Nodes) || !slices.Equal(status.Operators, last.Operators) {
			w.Report(report.Event{Type: report.EventStatus, Status: diagnose.PublicStatus(status, redact)})
			last = status
		}
		news := tracker.update(evidence)
		page.update(evidence, news, redact)
		w.Report.Findings(diagnose.Public(news.Found, redact)...)
		for i, finding := range diagnose.Public(news.Cleared, redact) {
			w.Report(clearedEvent(finding, redact(news.Cleared[i].ResolvedMessage())))
		}
		if len(news.Fatal) > 0 {
			fatal := diagnose.Public(news.Fatal, redact)
			w.Abort(report.Errorf(news.Kind, "the cluster cannot become ready: %s", messageWithNode(fatal[0])).WithFindings(fatal...).
				WithRemedy("Nothing was deleted. To investigate, run `upikit why`, `upikit logs %s` or `upikit gather`.", fatal[0].Node))
		}
	})
	return func() {
		if sleepErr == nil {
			defer awake.Close()
		}
		stopFollowing()
		if ctx.Err() == nil && cluster.Record().Generation.AnyNodeBooted() {
			page.writeFinal(ctx, observer, redactor())
		}
	}
}

// clearedEvent returns the event that reports a resolved finding. The text in resolved says that the problem is over.
func clearedEvent(finding report.Finding, resolved string) report.Event {
	return report.Event{Type: report.EventCleared, Finding: &finding, Message: "resolved [" + finding.ID + "]: " + resolved}
}

func messageWithNode(finding report.Finding) string {
	return strings.TrimPrefix(finding.Node+": "+finding.Message, ": ")
}
