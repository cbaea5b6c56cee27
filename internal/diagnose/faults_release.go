package diagnose

import "github.com/upikit/upikit/report"

// releaseFaults returns the faults of the release itself. badReleaseFinding fills in {reason}, {previous} and {fixed}.
func releaseFaults() []fault {
	return []fault{
		{
			id:       "bad-release",
			severity: report.SeverityInfo,
			message:  "release {subject} has a known defect: {reason}",
			resolved: "the cluster no longer runs the release {subject}",
			remedy: "If nothing else explains the problem, install the previous release, {previous}, or {fixed} or later, which has the fix. " +
				"`upikit rebuild --release {previous}` does that, but it deletes the cluster and all data on its nodes. " +
				"If the cluster recovers, `upikit upgrade --to {fixed}` keeps the data.",
		},
	}
}
