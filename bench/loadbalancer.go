package main

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// runsPerRound is the number of short runs in each round of a rate measurement. Rates vary from second to second, so
// they need more samples than other results.
const runsPerRound = 3

const haproxyDefaults = `global
  maxconn 4000
defaults
  mode tcp
  option tcpka
  timeout connect 5s
  timeout client 2h
  timeout server 2h
  timeout client-fin 30s
  timeout server-fin 30s
`

// peerConfig configures the HAProxy that upikit is compared with. Port 80 serves small responses, and port 443 a
// large file. HAProxy uses splicing only on port 443, which is its fastest setup. The backend of port 22623 never answers.
const peerConfig = haproxyDefaults + `listen small
  bind %[1]s:80
  server control0 %[2]s:80 check inter 1s
listen bulk
  bind %[1]s:443
  option splice-request
  option splice-response
  server control0 %[2]s:443 check inter 1s
listen silent
  bind %[1]s:22623
  server control0 %[2]s:22623 check inter 1s
`

// backendConfig configures a second HAProxy that serves the small responses. It uses less CPU than a Go server would,
// which leaves more for the load balancers under test.
const backendConfig = haproxyDefaults + `frontend small
  mode http
  bind %s:80
  http-request return status 200 content-type text/plain string ok
`

const bulkMiB = 8

// startLoadBalancers starts upikit and HAProxy in front of the same backends.
func startLoadBalancers(b *bench) (upikit, haproxy daemon, err error) {
	_, upikit, err = b.serveDefault()
	if err != nil {
		return upikit, haproxy, err
	}
	for _, err := range []error{
		b.shell(`head -c "$1M" /dev/urandom >bulk`, strconv.Itoa(bulkMiB)),
		b.write("backend.cfg", backendConfig, control0),
		b.write("peer.cfg", peerConfig, peerAddress, control0),
		b.backend(control0+":443", false, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, filepath.Join(b.dir, "bulk")) }),
	} {
		if err != nil {
			return upikit, haproxy, err
		}
	}
	if _, err := b.start(urlsRespond("http://"+upikitAddress, "http://"+upikitAddress+":443"), "haproxy", "-db", "-f", "backend.cfg"); err != nil {
		return upikit, haproxy, err
	}
	haproxy, err = b.start(urlsRespond("http://"+peerAddress, "http://"+peerAddress+":443"), "haproxy", "-db", "-f", "peer.cfg")
	return upikit, haproxy, err
}

func loadBalancer(b *bench) (rows []row, err error) {
	if _, _, err := startLoadBalancers(b); err != nil {
		return nil, err
	}
	for _, load := range []struct {
		measure, port, unit string
		scale               float64
		flags               []string
	}{
		{"Load balancer: bulk transfer, with splicing", "443", " MiB/s", bulkMiB, []string{"-c4"}},
		{"Load balancer: small requests", "80", "/s", 1, []string{"-c64"}},
		{"Load balancer: new connections", "80", "/s", 1, []string{"-c32", "-H", "Connection: close"}},
	} {
		through := func(address string) func() (float64, error) {
			return func() (float64, error) {
				out, err := b.run(append([]string{"wrk", "-t1", "-d1s", "http://" + address + ":" + load.port}, load.flags...)...)
				if err != nil {
					return 0, err
				}
				if strings.Contains(out, "Socket errors") || strings.Contains(out, "Non-2xx") {
					return 0, fmt.Errorf("requests failed:\n%s", out)
				}
				rate, err := numberAfter(out, `Requests/sec:`)
				return rate * load.scale, err
			}
		}
		pair, err := alternate(runsPerRound*b.rounds, through(upikitAddress), through(peerAddress))
		if err != nil {
			return rows, err
		}
		rows = append(rows, ratioRow(load.measure, 1, pair, load.unit, "HAProxy"))
	}
	return rows, nil
}

// numberAfter returns the number that follows a label in a program's output.
func numberAfter(out, label string) (float64, error) {
	match := regexp.MustCompile(regexp.QuoteMeta(label) + `\s*([0-9.]+)`).FindStringSubmatch(out)
	if match == nil {
		return 0, fmt.Errorf("cannot find %q in the output:\n%s", label, out)
	}
	return strconv.ParseFloat(match[1], 64)
}
