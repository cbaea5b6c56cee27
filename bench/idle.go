package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/upikit/upikit/report"
)

const idleWindow = 3 * time.Second

func idleServices(b *bench) ([]row, error) {
	plan, services, err := b.serveDefault()
	if err == nil {
		err = b.startHealthyNodes(plan)
	}
	if err != nil {
		return nil, err
	}
	memory, cpu, err := b.idleUsage(services)
	if err != nil {
		return nil, err
	}
	own, err := services.memoryMiB("RssAnon")
	if err != nil {
		return nil, err
	}
	peak, err := services.memoryMiB("VmHWM")
	if err != nil {
		return nil, err
	}
	detail := fmt.Sprintf("resident, including the binary's own pages; %.1f MiB without them; %.1f MiB at the peak", own, peak)
	return []row{
		limitRow("Idle `serve`: memory", 28, memory, " MiB", detail),
		limitRow("Idle `serve`: share of a core", 1, cpu, "%", "checking every port of five nodes and the bootstrap node each second"),
	}, nil
}

// startHealthyNodes starts backends that pass all of the load balancer's health checks.
func (b *bench) startHealthyNodes(plan report.Plan) error {
	for _, node := range plan.Nodes {
		for _, port := range []int{80, 443, 6443, 22623} {
			if err := b.backend(fmt.Sprintf("%s:%d", node.Address, port), port == 6443, func(http.ResponseWriter, *http.Request) {}); err != nil {
				return err
			}
		}
	}
	return nil
}

// idleUsage returns a daemon's resident memory in MiB and its CPU use in percent of one core. It first waits for the
// health checks to open their TLS connections.
func (b *bench) idleUsage(d daemon) (memory, cpu samples, err error) {
	time.Sleep(2 * time.Second)
	for range b.rounds {
		before := d.cpuTime()
		began := time.Now()
		time.Sleep(idleWindow)
		cpu = append(cpu, 100*float64(d.cpuTime()-before)/float64(time.Since(began)))
		resident, err := d.memoryMiB("VmRSS")
		if err != nil {
			return nil, nil, err
		}
		memory = append(memory, resident)
	}
	if cpu.median() == 0 {
		return nil, nil, fmt.Errorf("the kernel reports no CPU time in /proc/%d/schedstat", d.Process.Pid)
	}
	return memory, cpu, nil
}

// memoryMiB returns a field of /proc/PID/status that is a size.
func (d daemon) memoryMiB(field string) (float64, error) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.Process.Pid))
	kib, err := numberAfter(string(status), field+":")
	return kib / 1024, err
}

// cpuTime returns the total run time of the daemon's threads. The scheduler's counters are more precise than the
// ticks in /proc/PID/stat.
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
