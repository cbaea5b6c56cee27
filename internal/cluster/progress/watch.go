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

// Watcher is what Watch needs.
type Watcher struct {
	Store state.Store
	Fleet machine.Fleet
	// InstallConfig has secrets to keep out of the findings. It may be nil.
	InstallConfig *installconfig.Config
	Pending       *PendingStarts
	Report        engine.Reporter
	// Abort is called with a *report.Error when the install is known to be lost.
	Abort func(error)
}

// Watch keeps the host awake until it is stopped. Meanwhile it reports each change in the nodes' stages
// and the operators, and each finding as it shows and clears. The status page is shown what it sees.
func Watch(ctx context.Context, w Watcher) (stop func()) {
	cluster := w.Fleet.State
	// A host without logind is left as it is.
	awake, sleepErr := systemd.InhibitSleep(ctx, "Installing cluster "+cluster.Record().Plan.Cluster)
	observer := &observe.Observer{State: cluster, Libvirt: w.Fleet.Connect}
	// The password exists by the first boot, and nothing is found before that.
	redactor := sync.OnceValue(func() func(string) string { return config.Redactor(cluster, w.InstallConfig).String })
	var last report.Status
	var tracker diagnose.Tracker
	page := newStatusWriter(ctx, w.Store, cluster)
	stopFollowing := observer.Follow(ctx, func(evidence diagnose.Evidence) {
		redact := redactor()
		w.Pending.mark(&evidence)
		if status := evidence.Status; !slices.Equal(status.Nodes, last.Nodes) || !slices.Equal(status.Operators, last.Operators) {
			w.Report(report.Event{Type: report.EventStatus, Status: diagnose.PublicStatus(status, redact)})
			last = status
		}
		news := tracker.Update(evidence)
		page.post(evidence, news, redact)
		w.Report.Findings(diagnose.Public(news.Found, redact)...)
		for i, finding := range diagnose.Public(news.Cleared, redact) {
			w.Report(clearedEvent(finding, redact(news.Cleared[i].ResolvedMessage())))
		}
		if len(news.Fatal) > 0 {
			fatal := diagnose.Public(news.Fatal, redact)
			w.Abort(report.Errorf(news.Kind, "the install cannot finish: %s", aboutNode(fatal[0])).WithFindings(fatal...).
				WithRemedy("Everything is kept as it is, for `upikit why`, `upikit logs %s` and `upikit gather`.", fatal[0].Node))
		}
	})
	return func() {
		if sleepErr == nil {
			defer awake.Close()
		}
		stopFollowing()
		if ctx.Err() == nil && cluster.Record().Generation.AnyNodeBooted() {
			page.postLast(ctx, observer, redactor())
		}
	}
}

// clearedEvent returns the event that reports a resolved finding.
func clearedEvent(finding report.Finding) report.Event {
	return report.Event{Type: report.EventCleared, Finding: &finding, Message: "resolved [" + finding.ID + "]: " + aboutNode(finding)}
}

func aboutNode(finding report.Finding) string {
	return strings.TrimPrefix(finding.Node+": "+finding.Message, ": ")
}
