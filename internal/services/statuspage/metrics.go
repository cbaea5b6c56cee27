package statuspage

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Metrics returns a handler that serves the page's data, and that of the other collectors, as Prometheus metrics.
func (p *Page) Metrics(others ...prometheus.Collector) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(append(others, gauges{p})...)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})
}

// gauges are computed at each scrape, so a node that was removed leaves no series.
// Their labels come from the plan and the list of steps.
type gauges struct{ page *Page }

func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	g.page.rendering.Lock()
	defer g.page.rendering.Unlock()
	v := buildView(g.page.source, time.Now())
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		desc := prometheus.NewDesc("upikit_"+name, help, nil, labels)
		metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value)
		if err != nil {
			metric = prometheus.NewInvalidMetric(desc, err)
		}
		out <- metric
	}
	gauge("start_time_seconds", "When the services started, in Unix time.", float64(v.Started.Unix()), nil)
	gauge("command_running", "Whether a command is running on the cluster.", oneIf(v.Running), nil)
	for _, backend := range v.Backends {
		labels := prometheus.Labels{"port": strconv.Itoa(backend.Port), "node": backend.Node}
		gauge("backend_up", "Whether the node passes the load balancer's health check on the port.", oneIf(backend.Up), labels)
		gauge("backend_connections", "Open connections through the load balancer.", float64(backend.Connections), labels)
	}
	for _, n := range v.Nodes {
		gauge("node_stage", "The stage that the node was last seen in.", 1, prometheus.Labels{"node": n.Name, "role": string(n.Role), "stage": string(n.Stage)})
	}
	for _, s := range v.Progress.Steps {
		gauge("step_duration_seconds", "How long the step took when it last ran, or has run so far.", s.Seconds, prometheus.Labels{"step": s.ID, "state": string(s.State)})
	}
	for part, written := range map[string]time.Time{"steps": v.Progress.Written, "cluster": v.Cluster.Taken} {
		if !written.IsZero() {
			gauge("report_age_seconds", "How long ago a command last reported.", v.Now.Sub(written).Seconds(), prometheus.Labels{"part": part})
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
