package diagnose

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// signature says which lines of a log show a fault. A healthy install prints many
// errors in passing, so most count only once they last, and only until they stop.
type signature struct {
	fault string
	// A line matches if it holds one of texts, one of with (if any), none of without, and passes when.
	texts, with, without []string
	when                 func(line string, host time.Time) bool
	// it finds in the line what the fault's wording calls {it}.
	it *regexp.Regexp
	// It counts after this many lines, spread over this long.
	times int
	lasts time.Duration
	// hangs makes one line count once nothing has cleared it for this long.
	hangs time.Duration
	// It is over after a line that holds one of clears, after fades without a match, and at a reboot.
	clears []string
	fades  time.Duration
}

func of(texts ...string) []string { return texts }

func signatures() []signature {
	const second, minute = time.Second, time.Minute
	var (
		booted   = bootedTexts()
		fetched  = append(of("GET result: OK"), booted...)
		answered = append(of("GET result: ", `": EOF`, "connection reset by peer", "x509: "), booted...)
		// Fedora's systemd puts a unit's name before its description, and others give the description alone.
		pulled    = of("Checking out node image content", "Finished release-image.service", "Finished Download the OpenShift Release Image", "Starting cluster-bootstrap", "bootkube.service complete")
		resolved  = slices.Concat(answered, pulled)
		dialled   = regexp.MustCompile(`dial tcp \S+:(\d+):`)
		invalid   = of("certificate has expired or is not yet valid")
		installed = of("Install complete.")
		noServer  = of(`": EOF`, "connection reset by peer", "connection refused")
	)
	return []signature{
		{fault: "cpu-level", texts: of("CPU does not support x86-64-v", "CPU ISA level is lower than required")},
		{fault: "kernel-panic", texts: of("Kernel panic - not syncing")},
		{fault: "ignition-failed", texts: of("Ignition failed: ", "Ignition has failed"), clears: booted},
		{fault: "install-refused", texts: of("hash mismatch, computed '", "Error: parsing specified Ignition config", "refusing to fetch Ignition config over HTTP"), clears: installed},
		{fault: "install-failed", texts: of("Error: install failed", "Error: downloading source Ignition config", "coreos-installer.service: Failed with result"), clears: installed},
		{fault: "emergency-mode", texts: of("Entering emergency mode", "You are in emergency mode", "Press Enter for emergency shell"), clears: booted},
		{fault: "config-unreadable", texts: of("can't load "), with: of("Permission denied")},
		{fault: "low-memory", texts: of("o space left on device"), with: of(" /run/", `"/run/`, "'/run/"), fades: 10 * minute},
		{fault: "low-memory", texts: of("Out of memory: Killed process", "Ran out of memory when unpacking"), fades: 10 * minute},
		{fault: "disk-full", texts: of("o space left on device"), with: of("/var/", "/sysroot/", "/ostree/"), without: of("/run/"), fades: 10 * minute},
		{fault: "slow-disk", texts: of("slow fdatasync", "leader is overloaded likely from slow disk", "etcdserver: request timed out"), times: 20, lasts: minute, fades: 2 * minute},

		// Ignition waits 10 s for an answer but 30 s for a connection, so a longer silence is a dropped SYN.
		{fault: "port-blocked", texts: of(": attempt #"), with: of("GET http"), when: live, it: regexp.MustCompile(`GET https?://[^/\s]+:(\d+)/`), hangs: 15 * second, clears: append(of("GET error: "), answered...)},
		{fault: "port-blocked", texts: of("GET error: "), with: of("i/o timeout"), without: of("lookup "), it: dialled, clears: answered, fades: minute},
		{fault: "port-blocked", texts: of("GET error: "), with: of("no route to host"), without: of("lookup "), it: dialled, lasts: 15 * second, clears: answered, fades: minute},
		// upikit's balancer always accepts. Elsewhere a refusal may only mean that the server has not started.
		{fault: "port-blocked", texts: of("GET error: "), with: of("connection refused"), without: of("lookup "), when: live, it: dialled, lasts: 15 * second, clears: answered, fades: minute},
		{fault: "port-blocked", texts: of(":6443: connect: no route to host", ":6443: i/o timeout"), it: dialled, times: 10, lasts: 10 * minute, fades: 2 * minute},
		{fault: "no-address", texts: of("connect: network is unreachable"), with: of("GET error: "), without: of("dial tcp ["), lasts: 20 * second, clears: answered, fades: minute},

		{fault: "no-resolver", texts: of(" on [::1]:53", " on 127.0.0.1:53"), with: of("GET error: ", "lookup api-int."), lasts: 20 * second, clears: answered, fades: 30 * second},
		{fault: "host-resolver", texts: of(" on [::1]:53", " on 127.0.0.1:53"), with: of("connection refused"), without: of("GET error: ", "lookup api-int.", "]: "), when: offline, fades: minute},
		{fault: "dns-blocked", texts: of(":53: i/o timeout", ":53: read: connection refused", ":53: read: no route to host"), with: of("GET error: ", "pinging container registry"), without: of("[::1]:53", "127.0.0.1:53"), times: 2, lasts: 10 * second, clears: resolved, fades: minute},
		{fault: "dns-failing", texts: of(": no such host", ": server misbehaving"), with: of("GET error: ", "pinging container registry", "lookup api-int."), times: 3, lasts: 20 * second, clears: resolved, fades: minute},
		{fault: "dns-local", texts: of("Temporary failure in name resolution"), with: of(".local:", ".local ", ".local/"), without: of("cluster.local"), lasts: 20 * second, clears: resolved, fades: minute},
		{fault: "dns-wildcard", texts: of("certificate is valid for *.apps."), when: wantsOutsideHost, fades: 5 * minute},
		{fault: "no-hostname", texts: of("system:node:localhost", "node-valid-hostname.service: Failed", "Wait for a non-localhost hostname"), with: of("system:node:", "Failed")},

		{fault: "config-wait", texts: of(`/config/master": `), with: noServer, without: of("lookup "), clears: fetched, fades: minute},
		{fault: "no-config-server", texts: of(`/config/master": `), with: noServer, without: of("lookup "), when: offline, lasts: 30 * minute, times: 100, clears: fetched, fades: minute},
		{fault: "worker-wait", texts: of("GET result: Internal Server Error", `refusing to serve bootstrap configuration to pool "worker"`, `refusing to serve bootstrap configuration to pool \"worker\"`), clears: fetched, fades: minute},
		{fault: "worker-wait", texts: of(`/config/worker": `), with: noServer, without: of("lookup "), clears: fetched, fades: minute},
		{fault: "wrong-ca", texts: of("certificate signed by unknown authority"), with: of(":22623/config/"), clears: fetched, fades: minute},

		{fault: "pull-secret", texts: of("illegal base64 data at input byte"), clears: pulled, fades: 5 * minute},
		{fault: "release-gone", texts: of("manifest unknown"), without: of(".sig", "level=debug"), clears: pulled, fades: 2 * minute},
		// With OKD's placeholder secret, Red Hat's catalogues and samples are always refused.
		{fault: "pull-denied", texts: of("unauthorized: ", "invalid username/password"), with: of("docker://", "reading manifest"), without: of("registry.redhat.io"), times: 2, clears: pulled, fades: 2 * minute},
		{fault: "pull-failing", texts: of("Pull failed. Retrying", "Failed to fetch release image; retrying", "Failed to query release image; retrying"), times: 3, lasts: 10 * second, clears: pulled, fades: 3 * minute},
		{fault: "image-mismatch", texts: of("Invalid refspec ostree-unverified-registry:", "Expected single docker ref", "unsupported feature(s): FEATURE_C12")},
		{fault: "node-image-pull", texts: of("node-image-pull.service", "Node Image Pull"), with: of("Failed with result 'exit-code'", "Failed to start"), clears: append(of("Finished Node Image Pull", "Finished node-image-pull"), pulled...)},
		{fault: "bootkube-restarts", texts: of("bootkube.service: Failed with result"), times: 5, clears: of("bootkube.service complete", "All self-hosted control plane components successfully started"), fades: 5 * minute},

		{fault: "clock-behind", texts: invalid, with: of(" is before "), when: farApart, clears: fetched, fades: 2 * minute},
		{fault: "clock-ahead", texts: invalid, with: of(" is after "), when: aheadOfHost, clears: fetched, fades: 2 * minute},
		{fault: "certificates-expired", texts: invalid, without: of(" is before "), clears: fetched, fades: 2 * minute},
		{fault: "csr-pending", texts: of("node-bootstrapper"), with: of(" Pending"), when: offline},
		{fault: "serving-certificate", texts: of("remote error: tls: internal error"), with: of("Error from server", "error dialing backend"), when: offline, fades: 5 * minute},
		{fault: "serving-certificate", texts: of("remote error: tls: internal error", "no serving certificate available for the kubelet"), with: of(":10250", "kubelet"), times: 10, lasts: 10 * minute, fades: 2 * minute},
		// The installer logs an operator's conditions as errors only once it has given up.
		{fault: "no-router", texts: of("RouteHealth", "OAuthServerRouteEndpointAccessibleController"), with: of("level=error", "ERROR Cluster operator"), when: offline, clears: of("Install complete!")},
	}
}

// bootedTexts are printed once a node has left its initramfs.
func bootedTexts() []string {
	return of(" login: ", "Ignition: user-provided config was applied", "Switching root.")
}

// match returns the line's {it}, if it matches.
func (s *signature) match(line string, host time.Time) (it string, ok bool) {
	if !holds(line, s.texts) || s.with != nil && !holds(line, s.with) || holds(line, s.without) || s.when != nil && !s.when(line, host) {
		return "", false
	}
	if s.it == nil {
		return "", true
	}
	if found := s.it.FindStringSubmatch(line); found != nil {
		return found[1], true
	}
	return "", false
}

func holds(line string, texts []string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(line, text) })
}

func live(_ string, host time.Time) bool    { return !host.IsZero() }
func offline(_ string, host time.Time) bool { return host.IsZero() }

func wantsOutsideHost(line string, _ time.Time) bool {
	_, rest, _ := strings.Cut(line, ", not ")
	host, _, _ := strings.Cut(rest, " ")
	return strings.Contains(host, ".") && !strings.Contains(host, ".apps.") && !strings.HasPrefix(host, "api.") && !strings.HasPrefix(host, "api-int.")
}

// certificateTimes reads Go's "current time A is before B", and the same with "after".
func certificateTimes(line string) (current, limit time.Time, ok bool) {
	_, rest, _ := strings.Cut(line, "current time ")
	words := strings.Fields(rest)
	if len(words) < 4 {
		return current, limit, false
	}
	current, first := time.Parse(time.RFC3339, words[0])
	limit, second := time.Parse(time.RFC3339, strings.TrimRight(words[3], `\"',.;)]`))
	return current, limit, first == nil && second == nil
}

// farApart passes over a certificate that was used seconds before its time.
func farApart(line string, _ time.Time) bool {
	current, limit, ok := certificateTimes(line)
	return !ok || limit.Sub(current) > time.Minute
}

func aheadOfHost(line string, host time.Time) bool {
	current, _, ok := certificateTimes(line)
	return ok && !host.IsZero() && current.Sub(host) > maxSkew
}
