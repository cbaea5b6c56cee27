package steps

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/step"
	"github.com/upikit/upikit/report"
)

// consoleLimit is as long as openshift-install waits for the console's route.
const consoleLimit = 2 * time.Minute

func (w *World) waitInstall() step.Step {
	return step.Step{
		ID: "wait-install", Title: "Wait for the operators", Needs: []string{"workers"}, Kind: report.KindInstall,
		Check: w.checkInstall,
		Apply: func(ctx context.Context) error { return w.wait(ctx, "wait-install", InstallLimit, w.finishInstall) },
	}
}

func (w *World) checkInstall(context.Context) step.Result {
	record := w.State.Record()
	generation := record.Generation
	if generation.InstallComplete.IsZero() {
		return step.Pending("wait until every operator has settled")
	}
	if generation.LastBoot(record.Plan.Nodes).After(generation.InstallComplete) {
		return step.Drifted("nodes have started since the operators were seen to settle")
	}
	present, err := exists(w.State.Kubeconfig())
	if err != nil {
		return step.Unknown(err)
	}
	if !present {
		return step.Drifted("%s is gone", w.State.Kubeconfig())
	}
	return step.Done()
}

func (w *World) finishInstall(ctx context.Context, client *kube.Client, progress kube.Progress) error {
	if err := client.WaitInstall(ctx, progress); err != nil {
		return err
	}
	progress("reading the ingress certificate")
	ingressCA, err := persist(ctx, client.IngressCA)
	if err != nil {
		return err
	}
	if err := w.handOver(ingressCA); err != nil {
		return err
	}
	console := w.consoleURL(ctx, client, progress)
	return w.State.Update(func(r *state.Record) {
		r.Generation.InstallComplete, r.Generation.ConsoleURL = time.Now().UTC(), console
	})
}

// consoleURL is "" for a cluster without the console capability. A missing route only warns.
func (w *World) consoleURL(ctx context.Context, client *kube.Client, progress kube.Progress) string {
	ctx, cancel := context.WithTimeout(ctx, consoleLimit)
	defer cancel()
	progress("looking for the console's route")
	url, err := persist(ctx, func(ctx context.Context) (string, error) {
		url, err := client.ConsoleURL(ctx)
		if url != "" || err != nil {
			return url, err
		}
		operators, err := client.Operators(ctx)
		for _, operator := range operators {
			if operator.Name == "console" {
				return "", errors.New("no router has admitted its route")
			}
		}
		return "", err
	})
	if err != nil {
		w.warn("the console has no address: "+err.Error(), "Look at `upikit oc -- get route -n openshift-console`.")
	}
	return url
}

// persist repeats a read through API restarts, and gives its last error when ctx ends.
func persist[T any](ctx context.Context, read func(context.Context) (T, error)) (T, error) {
	for {
		value, err := read(ctx)
		if err == nil {
			return value, nil
		}
		select {
		case <-ctx.Done():
			return value, err
		case <-time.After(kube.RetryInterval):
		}
	}
}

// handOver gives the person who ran sudo a kubeconfig and the password.
func (w *World) handOver(ingressCA []byte) error {
	paths, person := w.State.Current(), host.Caller()
	admin, adminErr := os.ReadFile(paths.Kubeconfig())
	password, passwordErr := os.ReadFile(paths.Password())
	if err := errors.Join(adminErr, passwordErr); err != nil {
		return err
	}
	kubeconfig, err := kube.UserKubeconfig(admin, w.State.Record().Plan.Services, ingressCA)
	if err != nil {
		return err
	}
	if err := person.MakeDir(w.State.Access()); err != nil {
		return err
	}
	if err := person.WriteFile(w.State.Password(), password, 0o600); err != nil {
		return err
	}
	// One that is there may hold the person's logins and their choice of project.
	if present, err := exists(w.State.Kubeconfig()); present || err != nil {
		return err
	}
	return person.WriteFile(w.State.Kubeconfig(), kubeconfig, 0o600)
}
