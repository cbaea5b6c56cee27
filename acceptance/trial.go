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
	// healthTimeout allows for an operator that rolls out once more after a command has seen it settled.
	healthTimeout = 15 * time.Minute
	// diagnosisTimeout keeps a dead cluster from holding the report back.
	diagnosisTimeout = 2 * time.Minute
)

// trial is one run, and what its report holds so far.
type trial struct {
	upikit  command
	cluster string
	// secrets are taken out of the report.
	secrets []string
	save    func(text string) error
	// logs is the directory that gets the nodes' logs.
	logs string

	facts    []fact
	outcomes []outcome
	failure  string
}

type stage struct {
	name string
	// do returns the times of the stage's parts, where it has any.
	do func(context.Context) ([]report.Part, error)
}

type outcome struct {
	took  time.Duration
	parts []report.Part
	err   error
}

func (t *trial) stages() []stage {
	return []stage{
		{"up", t.up}, {"login", t.login}, {"verify", t.verify}, {"stop", t.stop}, {"start", t.start},
		{"snapshot", t.snapshot}, {"restore", t.restore}, {"destroy", t.destroy},
	}
}

// requireNewCluster is what makes the closing destroy safe.
func (t *trial) requireNewCluster(ctx context.Context) error {
	exists, err := t.exists(ctx)
	if exists {
		return fmt.Errorf("this host has a cluster named %s, and the run would end by destroying it: "+
			"give the install-config another metadata.name, or run `sudo upikit destroy --cluster %[1]s` first", t.cluster)
	}
	return err
}

func (t *trial) exists(ctx context.Context) (bool, error) {
	clusters, err := runJSON[[]report.Cluster](ctx, t.upikit, "list")
	return slices.ContainsFunc(clusters, func(c report.Cluster) bool { return c.Name == t.cluster }), err
}

// run stops at the first stage that fails. It saves before each, so a run that is killed leaves a report too.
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

// collectPasswords finds none where the install never came so far as to make them.
func (t *trial) collectPasswords(ctx context.Context) {
	known, _ := runJSON[credentials](ctx, t.upikit, "credentials")
	t.secrets = append(t.secrets, known.Password)
	for _, user := range known.Users {
		t.secrets = append(t.secrets, user.Password)
	}
}
