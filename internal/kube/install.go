package kube

import (
	"context"
	"time"

	"github.com/upikit/upikit/report"
)

// WaitInstall returns once the ClusterVersion is available and every operator has then
// been at rest for 30 seconds, as openshift-install does. Each must also be available
// itself, since after a restart the ClusterVersion's word is old. Degraded operators are
// only reported, since a healthy install has some for minutes.
func (c *Client) WaitInstall(ctx context.Context, progress Progress) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		w         = &witness{progress: progress}
		versions  = Follow[clusterVersion](ctx, c, Query{Path: versionsPath, Name: "version"})
		operators = Follow[conditioned](ctx, c, Query{Path: operatorsPath})
		tick      = time.Tick(RetryInterval)
		version   *View[clusterVersion]
		current   *View[conditioned]
		rest      = restWatch{clock: c.clock}
		installed bool
	)
	for {
		select {
		case <-ctx.Done():
			if installed {
				return w.giveUp(ctx, report.KindUnsettled, "the operators to settle")
			}
			return w.giveUp(ctx, report.KindInstall, "the install")
		case view := <-versions:
			version = &view
			installed = installed || len(view.Items) == 1 && view.Items[0].installed()
		case view := <-operators:
			current = &view
		case <-tick:
		}
		switch {
		case !installed && version != nil && version.Err != nil:
			w.lose(version.Err)
		case current != nil && current.Err != nil:
			w.lose(current.Err)
		case version == nil || current == nil:
		case !installed:
			rest.restless(current.Items, time.Now())
			note, details := describeVersion(version.Items)
			w.see(note+"; "+countOperators(current.Items), append(details, operatorTroubles(current.Items)...)...)
		default:
			if len(current.Items) > 0 && len(rest.restless(current.Items, time.Now())) == 0 {
				// Time passing is no evidence while a watch may be dead, so look once more.
				items, err := List[conditioned](ctx, c, Query{Path: operatorsPath})
				if ctx.Err() != nil {
					continue
				}
				if err != nil {
					w.lose(err)
					continue
				}
				current.Items = items
			}
			restless := rest.restless(current.Items, time.Now())
			note := countOperators(current.Items)
			if len(restless) > 0 {
				note += "; not yet at rest for 30 s: " + someOf(restless)
			}
			w.see(note, operatorTroubles(current.Items)...)
			if len(current.Items) > 0 && len(restless) == 0 {
				return nil
			}
		}
	}
}

func describeVersion(found []clusterVersion) (note string, details []string) {
	if len(found) == 0 {
		return "the cluster has no ClusterVersion yet", nil
	}
	if all := found[0].Status.Conditions; all.isTrue("Failing") {
		details = append(details, "failing: "+oneLine(all.get("Failing").Message))
	}
	if found[0].Status.Conditions.get("Progressing").Message == "" {
		return "the ClusterVersion is not available yet", details
	}
	return found[0].summary(), details
}
