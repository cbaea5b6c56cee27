package main

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// A load's rate swings from second to second, so it is taken in more and shorter turns than other figures.
const turnsARound = 3

const haproxyDefaults = `global
  maxconn 4000
defaults
  mode tcp
  option tcpka
  timeout connect 5s
  timeout client 2h
  timeout server 2h
`

// Port 80 carries small answers, and port 443 a large file. HAProxy splices only the second, which suits it best.
const peerConfig = haproxyDefaults + `listen small
  bind %[1]s:80
  server control0 %[2]s:80 check inter 1s
listen bulk
  bind %[1]s:443
  option splice-request
  option splice-response
  server control0 %[2]s:443 check inter 1s
`

// Small answers come from a second HAProxy, which leaves more of the cores to the contenders than a Go server would.
const backendConfig = haproxyDefaults + `frontend small
  mode http
  bind %s:80
  http-request return status 200 content-type text/plain string ok
`

const bulkMiB = 8

// balancers starts upikit and HAProxy before the same backends.
func balancers(b *bench) (upikit, haproxy daemon, err error) {
	if _, upikit, err = b.serveUsual(); err != nil {
		return upikit, haproxy, err
	}
	for _, err := range []error{
		b.shell(`head -c "$1M" /dev/urandom >bulk`, strconv.Itoa(bulkMiB)),
		b.write("backend.cfg", backendConfig, control0),
		b.write("peer.cfg", peerConfig, theirs, control0),
		b.backend(control0+":443", false, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, filepath.Join(b.dir, "bulk")) }),
	} {
		if err != nil {
			return upikit, haproxy, err
		}
	}
	if _, err := b.start(answers("http://"+ours, "http://"+ours+":443"), "haproxy", "-db", "-f", "backend.cfg"); err != nil {
		return upikit, haproxy, err
	}
	haproxy, err = b.start(answers("http://"+theirs, "http://"+theirs+":443"), "haproxy", "-db", "-f", "peer.cfg")
	return upikit, haproxy, err
}

func balancer(b *bench) (rows []row, err error) {
	if _, _, err := balancers(b); err != nil {
		return nil, err
	}
	for _, load := range []struct {
		measure, port, unit string
		share, scale        float64
		flags               []string
	}{
		{"Balancer: bulk, against splicing", "443", " MiB/s", 1, bulkMiB, []string{"-c4"}},
		{"Balancer: small requests", "80", "/s", 0.9, 1, []string{"-c64"}},
		{"Balancer: new connections", "80", "/s", 0.9, 1, []string{"-c32", "-H", "Connection: close"}},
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
				rate, err := figure(out, `Requests/sec:`)
				return rate * load.scale, err
			}
		}
		pair, err := alternate(turnsARound*b.rounds, through(ours), through(theirs))
		if err != nil {
			return rows, err
		}
		rows = append(rows, atLeast(load.measure, load.share, pair, load.unit, "HAProxy"))
	}
	return rows, nil
}

// figure finds the number after a label in a program's output.
func figure(out, label string) (float64, error) {
	match := regexp.MustCompile(regexp.QuoteMeta(label) + `\s*([0-9.]+)`).FindStringSubmatch(out)
	if match == nil {
		return 0, fmt.Errorf("no %q in:\n%s", label, out)
	}
	return strconv.ParseFloat(match[1], 64)
}
