package main

import (
	"fmt"
	"net/http"

	"github.com/upikit/upikit/report"
)

// scale compares 50 nodes with 5. Linear growth is ten times the cost.
func scale(b *bench) (rows []row, err error) {
	for _, part := range []func(*bench) ([]row, error){scalePlan, scaleApproval, scaleServe} {
		more, err := part(b)
		rows = append(rows, more...)
		if err != nil {
			return rows, err
		}
	}
	return rows, nil
}

func scalingRow(measure string, many, usual samples, unit string) row {
	ratio := many.dividedBy(usual)
	return row{
		measure: measure + ", 50 nodes against 5", goal: "at most 10x", result: ratio.format("x"), met: ratio.median() <= 10,
		detail: fmt.Sprintf("%s against %s", many.format(unit), usual.format(unit)),
	}
}

// compareSizes measures a cost for the large and the default cluster in turn.
func (b *bench) compareSizes(measure string, cost func(report.Plan) (float64, error)) ([]row, error) {
	with := func(workers int) func() (float64, error) {
		return func() (float64, error) {
			plan, err := b.plan(workers)
			if err != nil {
				return 0, err
			}
			return cost(plan)
		}
	}
	pair, err := alternate(runsPerRound*b.rounds, with(manyWorkers), with(defaultWorkers))
	if err != nil {
		return nil, err
	}
	return []row{scalingRow(measure, pair[0], pair[1], " ms")}, nil
}

func scalePlan(b *bench) ([]row, error) {
	return b.compareSizes("`plan`", func(report.Plan) (float64, error) {
		seconds, err := b.timed("upikit", "plan")
		return 1000 * seconds, err
	})
}

func scaleApproval(b *bench) ([]row, error) {
	server, err := b.startAPI()
	if err != nil {
		return nil, err
	}
	return b.compareSizes("Approving a CSR of each node", func(plan report.Plan) (float64, error) {
		if err := server.send("admin", http.MethodDelete, requestsPath, ""); err != nil {
			return 0, err
		}
		approver, err := b.watchRequests()
		if err != nil {
			return 0, err
		}
		defer daemon{Cmd: approver.Cmd}.stop()
		return timeApprovals(server, approver, plan.Hostnames())
	})
}

func scaleServe(b *bench) ([]row, error) {
	plan, err := b.plan(manyWorkers)
	if err == nil {
		err = b.claimSubnet()
	}
	if err == nil {
		err = b.startHealthyNodes(plan)
	}
	if err != nil {
		return nil, err
	}
	var memory, cpu [2]samples
	for i, workers := range []int{manyWorkers, defaultWorkers} {
		if err := b.writeLab(workers); err != nil {
			return nil, err
		}
		services, err := b.serve()
		if err != nil {
			return nil, err
		}
		memory[i], cpu[i], err = b.idleUsage(services)
		if err != nil {
			return nil, err
		}
		services.stop()
	}
	return []row{scalingRow("`serve`'s memory", memory[0], memory[1], " MiB"), scalingRow("`serve`'s share of a core", cpu[0], cpu[1], "%")}, nil
}
