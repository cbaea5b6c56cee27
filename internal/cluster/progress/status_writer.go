package progress

import (
	"context"
	"slices"
	"time"

	"github.com/upikit/upikit/internal/diagnose"
	"github.com/upikit/upikit/internal/diagnose/observe"
	"github.com/upikit/upikit/internal/services/control"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/text/suggest"
	"github.com/upikit/upikit/report"
)

// lastLookLimit is the most that the page may delay a command's end.
const lastLookLimit = 3 * time.Second

// statusWriter gives the status page each look at the cluster, with the findings that `why` has for it.
type statusWriter struct {
	dir   control.Dir
	shell suggest.Shell
	// told has the findings that have stood long enough to be told of, and when each began.
	told map[findingKey]time.Time
}

type findingKey struct{ id, node, message string }

func keyOf(f diagnose.Finding) findingKey { return findingKey{f.ID, f.Node, f.Message} }

func newStatusWriter(ctx context.Context, store state.Store, cluster *state.Cluster) *statusWriter {
	// The page's reader may be in any directory, so its commands name the cluster.
	flags := []suggest.Flag{{Name: "cluster", Value: cluster.Record().Plan.Cluster}}
	if store != state.DefaultStore {
		flags = append(flags, suggest.Flag{Name: "state-dir", Value: string(store)})
	}
	return &statusWriter{dir: control.Dir(cluster.Serve()), shell: suggest.ForReader(ctx, flags), told: map[findingKey]time.Time{}}
}

// post leaves out what the terminal has not been told either, which may pass in a moment.
func (s *statusWriter) post(evidence diagnose.Evidence, news diagnose.News, redact func(string) string) {
	for _, finding := range news.Cleared {
		delete(s.told, keyOf(finding))
	}
	for _, finding := range news.Found {
		s.told[keyOf(finding)] = finding.Since
	}
	s.write(evidence, redact, slices.DeleteFunc(diagnose.Cluster(evidence), func(f diagnose.Finding) bool {
		_, told := s.told[keyOf(f)]
		return !told
	}))
}

// postLast looks once more. The page keeps this sight until the next command, and the one before may be from before the last step's end.
func (s *statusWriter) postLast(ctx context.Context, observer *observe.Observer, redact func(string) string) {
	ctx, cancel := context.WithTimeout(ctx, lastLookLimit)
	defer cancel()
	if evidence := observer.Evidence(ctx); ctx.Err() == nil {
		s.write(evidence, redact, diagnose.Cluster(evidence))
	}
}

func (s *statusWriter) write(evidence diagnose.Evidence, redact func(string) string, findings []diagnose.Finding) {
	now := time.Now().UTC()
	public := make([]report.Finding, len(findings))
	for i, finding := range diagnose.Public(findings, redact) {
		if finding.Since.IsZero() {
			finding.Since = s.told[keyOf(findings[i])]
		}
		if finding.Since.IsZero() {
			finding.Since = now
		}
		finding.Remedy = redact(s.shell.Complete(finding.Remedy))
		public[i] = finding
	}
	_ = s.dir.WriteSight(control.Sight{Taken: now, Status: *diagnose.PublicStatus(evidence.Status, redact), Findings: public}) // as in board.write
}
