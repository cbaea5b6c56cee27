package main

import (
	"fmt"
	"strings"
)

// dnsQueries measures queries for names in the cluster's zone. Forwarded queries would measure the upstream server.
func dnsQueries(b *bench) ([]row, error) {
	plan, _, err := b.serveDefault()
	if err != nil {
		return nil, err
	}
	peer := []string{
		"dnsmasq", "--keep-in-foreground", "--conf-file=/dev/null", "--pid-file", "--no-hosts", "--no-resolv", "--bind-interfaces",
		"--listen-address=" + peerAddress, "--local=/" + plan.Domain + "/", "--address=/apps." + plan.Domain + "/" + upikitAddress,
		"--host-record=api." + plan.Domain + ",api-int." + plan.Domain + "," + upikitAddress,
	}
	questions := fmt.Sprintf("api.%[1]s A\napi-int.%[1]s A\napi-int.%[1]s AAAA\nconsole.apps.%[1]s A\n", plan.Domain)
	for _, node := range plan.Nodes {
		octets := node.Address.As4()
		peer = append(peer, fmt.Sprintf("--host-record=%s.%s,%s", node.Name, plan.Domain, node.Address))
		questions += fmt.Sprintf("%s.%s A\n%d.%d.%d.%d.in-addr.arpa PTR\n", node.Name, plan.Domain, octets[3], octets[2], octets[1], octets[0])
	}
	if err := b.write("questions", "%s", questions); err != nil {
		return nil, err
	}
	if _, err := b.start(portIsOpen(peerAddress+":53"), peer...); err != nil {
		return nil, err
	}
	ask := func(server string) func() (float64, error) {
		return func() (float64, error) {
			out, err := b.run("dnsperf", "-s", server, "-d", "questions", "-l", "1", "-c", "4", "-q", "64", "-t", "1")
			if err != nil {
				return 0, err
			}
			if _, codes, _ := strings.Cut(out, "Response codes:"); !strings.HasPrefix(strings.TrimSpace(codes), "NOERROR") || !strings.Contains(codes, "(100.00%)\n") {
				return 0, fmt.Errorf("some DNS responses were not NOERROR:\n%s", out)
			}
			return numberAfter(out, "Queries per second:")
		}
	}
	pair, err := alternate(runsPerRound*b.rounds, ask(upikitAddress), ask(peerAddress))
	if err != nil {
		return nil, err
	}
	return []row{ratioRow("DNS queries per second", 1.1, pair, "/s", "dnsmasq")}, nil
}
