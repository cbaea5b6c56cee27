package teach

import (
	"context"

	"github.com/upikit/upikit/internal/kube/addons"
	"github.com/upikit/upikit/report"
)

// addonsTutor writes the lessons on the add-ons.
type addonsTutor struct{ tutor }

func (t addonsTutor) teachAddons(context.Context) (Tutorial, error) {
	lesson := report.Lesson{
		Why: "With no cloud beneath it, a cluster comes up with nowhere to keep data, and so with its image registry off and no way to build. " +
			"Directories on the nodes' own disks will do for a lab. As local volumes, unlike hostPath ones, they are relabelled for SELinux when a pod mounts them.",
		Hints: []string{"`oc get storageclass,pv` shows the volumes, and `upikit verify` builds and exposes an app."},
	}
	if actions := addons.ByHand(t.record.Plan, t.lab.Addons); len(actions) > 0 {
		lesson.Actions = append(append([]report.Action{t.signIn()}, actions...),
			act("The registry and the users restart servers, the API's among them. Let that begin, and wait for its end.",
				"sleep 60", "until oc wait clusteroperators --all --for=condition=Progressing=False --timeout=5m; do sleep 10; done"))
	}
	if len(t.lab.Addons.Users) > 0 {
		lesson.Hints = append(lesson.Hints, "upikit replaces the passwords that you make up with its own, which `upikit credentials` prints.")
	}
	return Tutorial{Lesson: lesson, Review: t.reviewAddons}, nil
}

func (t addonsTutor) reviewAddons(ctx context.Context) (missing []string, err error) {
	client, err := t.Waiter.Connect()
	if err != nil {
		return nil, err
	}
	changes, err := client.PendingAddons(ctx, t.Addons.Installer(nil))
	for _, change := range changes {
		if !change.Chore {
			missing = append(missing, "it is left to "+change.What)
		}
	}
	return missing, err
}
