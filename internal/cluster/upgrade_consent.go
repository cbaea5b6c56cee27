package cluster

import (
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/report"
)

// confirmUpgrade asks every question about a plan that the record has no answer to, and returns the upgrade to record.
// The gates of a later hop are not known until the cluster runs the release before it.
func confirmUpgrade(c *command, options UpgradeOptions, record state.Record, plan upgradePlan) (state.Upgrade, error) {
	earlier := record.Generation.Upgrade
	first := plan.hops[0]
	confirmed := state.Upgrade{
		From: record.RunningVersion(), To: first.To, Image: first.Image, Goal: plan.hops[len(plan.hops)-1].To,
		Snapshot: first.Snapshot, NoSnapshot: options.NoSnapshot,
	}
	otherSnapshot := earlier.NoSnapshot != confirmed.NoSnapshot || (earlier.To == first.To && earlier.Snapshot != first.Snapshot)
	if earlier.Goal != confirmed.Goal || otherSnapshot {
		if err := c.confirm("%s", upgradeQuestion(record, plan.hops, options)); err != nil {
			return state.Upgrade{}, err
		}
	}
	risks := riskQuestions{ask: options.Ask}
	for _, hop := range plan.hops {
		if hop.Unverified == "" {
			continue
		}
		confirmed.Unverified = append(confirmed.Unverified, hop.Image)
		if !options.AllowUnverified && !slices.Contains(earlier.Unverified, hop.Image) {
			risks.add("--allow-unverified", "the cluster cannot verify release "+hop.To+": "+hop.Unverified,
				"Force the upgrade? The cluster then checks neither the signature nor its own preconditions.")
		}
	}
	for _, gate := range plan.gates {
		confirmed.Gates = append(confirmed.Gates, gate.Name)
		if !slices.Contains(options.Acknowledge, gate.Name) && !slices.Contains(earlier.Gates, gate.Name) {
			risks.add("--acknowledge "+shell.Quote(gate.Name), "the admin gate "+gate.Name+" says: "+gate.Text, "Acknowledge this gate?")
		}
	}
	return confirmed, risks.confirm()
}

func upgradeQuestion(record state.Record, hops []upgradeHop, options UpgradeOptions) string {
	last := hops[len(hops)-1]
	question := "Upgrade cluster " + record.Plan.Cluster + " from " + hops[0].From + " to " + last.To + "?"
	when := "first"
	if len(hops) > 1 {
		when = "before each hop"
	}
	switch {
	case options.NoSnapshot:
		return "upikit takes no snapshot, so you cannot go back. " + question
	case options.Memory:
		return "The nodes are paused for a snapshot " + when + ", and they restart during the upgrade. " + question
	default:
		return "The cluster is shut down for a snapshot " + when + ", and its nodes restart during the upgrade. " + question
	}
}

// riskQuestions collects the questions that --yes does not answer.
type riskQuestions struct {
	// ask is nil if there is no terminal.
	ask   func(question string) error
	risks []risk
}

type risk struct{ flag, problem, question string }

func (q *riskQuestions) add(flag, problem, question string) {
	q.risks = append(q.risks, risk{flag: flag, problem: problem, question: question})
}

// confirm asks each question. Without a terminal, it returns one error that names every missing flag.
func (q *riskQuestions) confirm() error {
	var problems, flags []string
	for _, risk := range q.risks {
		if q.ask == nil {
			problems = append(problems, risk.problem)
			flags = append(without(flags, []string{risk.flag}), risk.flag)
			continue
		}
		sentence := strings.ToUpper(risk.problem[:1]) + strings.TrimSuffix(risk.problem[1:], ".") + ". "
		if err := q.ask(sentence + risk.question); err != nil {
			return err
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return report.Errorf(report.KindUsage, "confirmation required: %s", strings.Join(problems, "; and ")).
		WithRemedy("To accept that, run the command again with %s, or run it in a terminal. --yes is not enough.", strings.Join(flags, " "))
}
