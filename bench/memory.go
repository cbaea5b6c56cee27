package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/upikit/upikit/internal/kube"
	"github.com/upikit/upikit/internal/kube/waits"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
)

const oldStatePath = "/api/v1/namespaces/default/configmaps/old-state"

// installTwoNodes installs one control plane node and one worker, with an object that marks the old state.
const installTwoNodes = `
sed -i 's/replicas: 3/replicas: 1/' install-config.yaml
printf 'storage: false\nregistry: false\n' >>lab.yaml
upikit up --workers 1
upikit oc -- create configmap old-state`

// savedMemory measures how fast memory is saved and loaded, and how much sooner it brings a snapshot back.
func savedMemory(b *bench) ([]row, error) {
	b.addCleanup(func() { _ = b.destroy() })
	if err := b.shell(installTwoNodes); err != nil {
		return nil, err
	}
	transfers, err := memoryTransfers(b)
	if err != nil {
		return nil, err
	}
	restores, err := memoryRestores(b)
	return append(restores, transfers...), err
}

// memoryTransfers compares the steps of suspend and start with a copy of the same files. The nodes are off during the
// copy. Like libvirt, dd writes through the page cache and syncs at the end, and the files are copied in parallel.
func memoryTransfers(b *bench) ([]row, error) {
	const copyFiles = `cd /var/lib/libvirt/images; printf '%s\n' *.memory | xargs -P 0 -I {} dd if={} of=copy-{} bs=1M conv=fsync`
	var save, load, copying, mebibytes samples
	for range b.rounds {
		saved, err := b.stepSeconds("save-memory", "suspend")
		if err != nil {
			return nil, err
		}
		cluster, err := readCluster()
		if err != nil {
			return nil, err
		}
		copied, err := b.timed("bash", "-euc", copyFiles)
		if err := errors.Join(err, b.shell("rm -f /var/lib/libvirt/images/copy-*.memory")); err != nil {
			return nil, err
		}
		loaded, err := b.stepSeconds("resume", "start")
		if err != nil {
			return nil, err
		}
		save = append(save, saved)
		load = append(load, loaded)
		copying = append(copying, copied)
		mebibytes = append(mebibytes, float64(cluster.Record().Memory.Bytes())/(1<<20))
	}
	transferRow := func(what string, took samples) row {
		const limit = 1.5
		ratio := took.dividedBy(copying)
		return row{
			measure: what + " the memory of two nodes, divided by copying as many bytes on that disk",
			goal:    fmt.Sprintf("at most %gx", limit), result: ratio.format("x"), met: ratio.median() <= limit,
			detail: fmt.Sprintf("upikit %s; dd with fsync %s; %s", took.format(" s"), copying.format(" s"), mebibytes.format(" MiB")),
		}
	}
	return []row{transferRow("Saving", save), transferRow("Loading", load)}, nil
}

func readCluster() (*state.Cluster, error) { return state.DefaultStore.Read("openshift") }

// stepSeconds runs a upikit command, and returns how long one of its steps took.
func (b *bench) stepSeconds(id, command string) (float64, error) {
	output, err := b.run("upikit", command, "-o", "json")
	if err != nil {
		return 0, err
	}
	var summary report.Summary
	if err := json.Unmarshal([]byte(output), &summary); err != nil {
		return 0, err
	}
	i := slices.IndexFunc(summary.Steps, func(s report.Step) bool { return s.ID == id && s.State == report.StepApplied })
	if i < 0 {
		return 0, fmt.Errorf("%s did not run the step %s", command, id)
	}
	return summary.Steps[i].Seconds, nil
}

func memoryRestores(b *bench) ([]row, error) {
	if err := b.shell("upikit snapshot create memory --memory; upikit snapshot create cold"); err != nil {
		return nil, err
	}
	returned := map[string]samples{}
	restore := func(name string) func() (float64, error) {
		return func() (float64, error) {
			if err := b.shell(`upikit oc -- delete --raw "$1"`, oldStatePath); err != nil {
				return 0, err
			}
			began := time.Now()
			served, err := b.restore(name)
			returned[name] = append(returned[name], time.Since(began).Seconds())
			return served.Sub(began).Seconds(), err
		}
	}
	pair, err := alternate(b.rounds, restore("cold"), restore("memory"))
	if err != nil {
		return nil, err
	}
	const goal = 4
	sooner := pair[0].dividedBy(pair[1])
	return []row{{
		measure: "`snapshot restore` until the API serves the old state, cold divided by with memory",
		goal:    fmt.Sprintf("%dx sooner", goal), result: sooner.format("x"), met: sooner.median() >= goal,
		detail: fmt.Sprintf("memory %s; cold %s. Until the command returns: memory %s; cold %s",
			pair[1].format(" s"), pair[0].format(" s"), returned["memory"].format(" s"), returned["cold"].format(" s")),
	}}, nil
}

// restore restores a snapshot, and returns the time at which the API first served the old state.
func (b *bench) restore(name string) (time.Time, error) {
	command := b.command("upikit", "snapshot", "restore", name, "--yes", "-o", "json")
	var output strings.Builder
	command.Stdout = &output
	stderr, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return time.Time{}, err
	}
	ctx, cancel := context.WithCancel(b.ctx)
	defer cancel()
	served := make(chan time.Time, 1)
	var problems []error
	events := bufio.NewScanner(stderr)
	for events.Buffer(nil, 1<<20); events.Scan(); {
		var event report.Event
		_ = json.Unmarshal(events.Bytes(), &event) // A line that is no event matches no case.
		switch {
		case event.StepID == "restore" && event.Step != nil && event.Step.State == report.StepApplied:
			go func() { served <- awaitOldState(ctx) }()
		case event.Finding != nil && event.Finding.ID == "cold-start":
			problems = append(problems, errors.New(event.Finding.Message))
		}
	}
	if err := errors.Join(append(problems, command.Wait())...); err != nil {
		return time.Time{}, fmt.Errorf("restore %s: %w\n%s", name, err, &output)
	}
	select {
	case at := <-served:
		return at, nil
	case <-time.After(time.Minute):
		return time.Time{}, fmt.Errorf("snapshot %s was restored, but the API does not serve the old state", name)
	}
}

// awaitOldState asks the API through the load balancer, until it serves the object or ctx ends.
func awaitOldState(ctx context.Context) time.Time {
	for ctx.Err() == nil && readOldState(ctx) != nil {
		time.Sleep(100 * time.Millisecond)
	}
	return time.Now()
}

func readOldState(ctx context.Context) error {
	cluster, err := readCluster()
	if err != nil {
		return err
	}
	client, err := waits.Connect(cluster)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_, err = kube.Get[corev1.ConfigMap](ctx, client.Client, oldStatePath)
	return err
}
