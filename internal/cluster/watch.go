package cluster

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/upikit/upikit/internal/diagnose"
	"github.com/upikit/upikit/internal/diagnose/gather"
	"github.com/upikit/upikit/internal/diagnose/observe"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

// watch tells of each change in the nodes' stages and the operators, and of each finding
// as it shows and clears, until it is stopped. It calls abort with a *report.Error when
// the install is known to be lost. The status page is shown what it sees.
func (o Options) watch(ctx context.Context, cluster *state.Cluster, in inputs, libvirt *connection, pending *pendingStarts, abort func(error)) (stop func()) {
	observer := &observe.Observer{State: cluster, Libvirt: libvirt.at}
	// The password exists by the first boot, and nothing is found before that.
	redactor := sync.OnceValue(func() func(string) string { return gather.Redactor(cluster, in.install).String })
	var last report.Status
	var tracker diagnose.Tracker
	page := newSights(ctx, o.store(), cluster)
	stopFollowing := observer.Follow(ctx, func(evidence diagnose.Evidence) {
		redact := redactor()
		pending.mark(&evidence)
		if status := evidence.Status; !slices.Equal(status.Nodes, last.Nodes) || !slices.Equal(status.Operators, last.Operators) {
			o.emit(report.Event{Type: report.EventStatus, Status: publicStatus(status, redact)})
			last = status
		}
		news := tracker.Update(evidence)
		page.post(evidence, news, redact)
		o.emitFindings(diagnose.Public(news.Found, redact))
		for _, finding := range diagnose.Public(news.Cleared, redact) {
			o.emit(report.Event{Type: report.EventCleared, Finding: &finding, Message: "no longer so [" + finding.ID + "]: " + aboutNode(finding)})
		}
		if len(news.Fatal) > 0 {
			fatal := diagnose.Public(news.Fatal, redact)
			abort(report.Errorf(news.Kind, "the install cannot finish: %s", aboutNode(fatal[0])).WithFindings(fatal...).
				WithRemedy("Everything is kept as it is, for `upikit why`, `upikit logs %s` and `upikit gather`.", fatal[0].Node))
		}
	})
	return func() {
		stopFollowing()
		if ctx.Err() == nil && cluster.Record().Generation.Frozen() {
			page.postLast(ctx, observer, redactor())
		}
	}
}

func aboutNode(finding report.Finding) string {
	return strings.TrimPrefix(finding.Node+": "+finding.Message, ": ")
}
