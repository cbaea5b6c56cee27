package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/upikit/upikit/report"
)

const (
	// healthTimeout allows time for an operator that rolls out again after a command has seen it stable.
	healthTimeout = 15 * time.Minute
	// diagnosisTimeout keeps a cluster that is not responding from delaying the report.
	diagnosisTimeout = 2 * time.Minute
)

// trial is one acceptance run and its results so far.
type trial struct {
	upikit  command
	cluster string
	// secrets are redacted from the report.
	secrets []string
	save    func(text string) error
	// logs is the directory for the nodes' logs.
	logs    string
	upgrade upgradeOptions

	firstHop report.Hop
	facts    []fact
	outcomes []outcome
	failure  string
}

type stage struct {
	name string
	do   stageFunc
}

// stageFunc runs a stage and returns the times of its parts, if it has any.
type stageFunc func(context.Context) ([]report.Part, error)

type outcome struct {
	took  time.Duration
	parts []report.Part
	err   error
}

func (t *trial) stages() []stage {
	stages := []stage{
		{"up", t.up}, {"login", t.login}, {"verify", t.verify}, {"stop", t.stop}, {"start", t.start},
		{"snapshot", t.snapshot}, {"restore", t.restore(snapshotName)},
		{"suspend", t.withoutBoot(t.suspendAndResume)},
		{"memory-snapshot", t.withoutBoot(t.snapshotMemory)},
		{"memory-restore", t.withoutBoot(t.restore(memorySnapshotName))},
	}
	if t.upgrade.to != "" {
		stages = append(stages, stage{"upgrade", t.upgradeCluster}, stage{"undo-upgrade", t.undoUpgrade})
	}
	return append(stages, stage{"destroy", t.destroy})
}

// requireNewCluster returns an error if the cluster already exists, so that the final destroy cannot delete a user's cluster.
func (t *trial) requireNewCluster(ctx context.Context) error {
	exists, err := t.exists(ctx)
	if exists {
		return fmt.Errorf("this host already has a cluster named %s, and this test would destroy it; "+
			"set another metadata.name in install-config.yaml, or run `sudo upikit destroy --cluster %[1]s` first", t.cluster)
	}
	return err
}

func (t *trial) exists(ctx context.Context) (bool, error) {
	clusters, err := runJSON[[]report.Cluster](ctx, t.upikit, "list")
	return slices.ContainsFunc(clusters, func(c report.Cluster) bool { return c.Name == t.cluster }), err
}

// run runs the stages until one fails. It saves the report before each stage, so that a run that is killed also leaves a report.
func (t *trial) run(ctx context.Context) error {
	t.facts = t.hostFacts(ctx)
	for _, s := range t.stages() {
		if err := t.save(t.report()); err != nil {
			return err
		}
		began := time.Now()
		parts, err := s.do(ctx)
		t.outcomes = append(t.outcomes, outcome{time.Since(began), parts, err})
		if err != nil {
			t.recordFailure(ctx, err)
			return errors.Join(fmt.Errorf("%s failed: %s", s.name, sanitize(t.failure, t.secrets...)), t.save(t.report()))
		}
	}
	return t.save(t.report())
}

func (t *trial) recordFailure(ctx context.Context, failure error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), diagnosisTimeout)
	defer cancel()
	t.collectPasswords(ctx)
	t.failure = failure.Error()
	if why, _ := runJSON[report.Diagnosis](ctx, t.upikit, "why"); why.Summary != "" {
		t.failure += strings.TrimRight("\n\nupikit why: "+why.Summary+"\n"+formatFindings(why.Findings), "\n")
	}
}

// collectPasswords adds the cluster's passwords to the secrets. There are none if the install failed before it created them.
func (t *trial) collectPasswords(ctx context.Context) {
	known, _ := runJSON[credentials](ctx, t.upikit, "credentials")
	t.secrets = append(t.secrets, known.Password)
	for _, user := range known.Users {
		t.secrets = append(t.secrets, user.Password)
	}
}
