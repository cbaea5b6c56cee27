package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/upikit/upikit/report"
)

const restWindow = 3 * time.Second

func rest(b *bench) ([]row, error) {
	plan, services, err := b.serveUsual()
	if err == nil {
		err = b.healthyNodes(plan)
	}
	if err != nil {
		return nil, err
	}
	memory, cpu, err := b.atRest(services)
	if err != nil {
		return nil, err
	}
	return []row{
		under("`serve` at rest: memory", 40, memory, " MiB", "resident, with the binary's own pages"),
		under("`serve` at rest: share of a core", 1, cpu, "%", "checking every port of 3+2 and bootstrap each second"),
	}, nil
}

// healthyNodes answers every check that the balancer makes.
func (b *bench) healthyNodes(plan report.Plan) error {
	for _, node := range plan.Nodes {
		for _, port := range []int{80, 443, 6443, 22623} {
			if err := b.backend(fmt.Sprintf("%s:%d", node.Address, port), port == 6443, func(http.ResponseWriter, *http.Request) {}); err != nil {
				return err
			}
		}
	}
	return nil
}

// atRest gives resident MiB and per cent of a core, once the checks have made their TLS connections.
func (b *bench) atRest(d daemon) (memory, cpu samples, err error) {
	time.Sleep(2 * time.Second)
	for range b.rounds {
		before, began := d.cpuTime(), time.Now()
		time.Sleep(restWindow)
		cpu = append(cpu, 100*float64(d.cpuTime()-before)/float64(time.Since(began)))
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.Process.Pid))
		kib, err := figure(string(status), "VmRSS:")
		if err != nil {
			return nil, nil, err
		}
		memory = append(memory, kib/1024)
	}
	if cpu.median() == 0 {
		return nil, nil, fmt.Errorf("the kernel gives no times in /proc/%d/schedstat", d.Process.Pid)
	}
	return memory, cpu, nil
}

// cpuTime adds up the scheduler's count for each thread, which is finer than the ticks in /proc/PID/stat.
func (d daemon) cpuTime() (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", d.Process.Pid))
	for _, thread := range threads {
		var ran time.Duration
		data, _ := os.ReadFile(thread)
		_, _ = fmt.Sscan(string(data), &ran)
		total += ran
	}
	return total
}
