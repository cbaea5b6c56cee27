package diagnose

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// signature describes the log lines that indicate a fault. A healthy install prints many
// temporary errors, so most signatures count only while their lines keep appearing.
type signature struct {
	fault string
	// A line matches if it contains one of texts, one of with (if that is set) and none of without,
	// and if when (if that is set) returns true.
	texts, with, without []string
	when                 func(line string, host time.Time) bool
	// subject extracts the value of the fault's {subject} placeholder from the line.
	subject *regexp.Regexp
	// The fault is reported after at least minCount matches that span at least minDuration.
	minCount    int
	minDuration time.Duration
	// hangsAfter reports the fault after a single match, if nothing has cleared it for this long.
	hangsAfter time.Duration
	// The fault ends at a line that contains one of clearedBy, after expiresAfter without a match, or at a reboot.
	clearedBy    []string
	expiresAfter time.Duration
}

func anyOf(texts ...string) []string { return texts }

func signatures() []signature {
	var (
		booted   = bootedTexts()
		fetched  = append(anyOf("GET result: OK"), booted...)
		answered = append(anyOf("GET result: ", `": EOF`, "connection reset by peer", "x509: "), booted...)
		// Fedora's systemd puts a unit's name before its description, and others print only the description.
		pulled = anyOf(
			"Checking out node image content", "Finished release-image.service", "Finished Download the OpenShift Release Image",
			"Starting cluster-bootstrap", "bootkube.service complete",
		)
		resolved  = slices.Concat(answered, pulled)
		dialled   = regexp.MustCompile(`dial tcp \S+:(\d+):`)
		invalid   = anyOf("certificate has expired or is not yet valid")
		installed = anyOf("Install complete.")
		noServer  = anyOf(`": EOF`, "connection reset by peer", "connection refused")
	)
	return []signature{
		{
			fault: "cpu-level",
			texts: anyOf("CPU does not support x86-64-v", "CPU ISA level is lower than required"),
		},
		{
			fault: "kernel-panic",
			texts: anyOf("Kernel panic - not syncing"),
		},
		{
			fault:     "ignition-failed",
			texts:     anyOf("Ignition failed: ", "Ignition has failed"),
			clearedBy: booted,
		},
		{
			fault:     "install-refused",
			texts:     anyOf("hash mismatch, computed '", "Error: parsing specified Ignition config", "refusing to fetch Ignition config over HTTP"),
			clearedBy: installed,
		},
		{
			fault:     "install-failed",
			texts:     anyOf("Error: install failed", "Error: downloading source Ignition config", "coreos-installer.service: Failed with result"),
			clearedBy: installed,
		},
		{
			fault:     "emergency-mode",
			texts:     anyOf("Entering emergency mode", "You are in emergency mode", "Press Enter for emergency shell"),
			clearedBy: booted,
		},
		{
			fault: "config-unreadable",
			texts: anyOf("can't load "),
			with:  anyOf("Permission denied"),
		},
		{
			fault:        "low-memory",
			texts:        anyOf("o space left on device"),
			with:         anyOf(" /run/", `"/run/`, "'/run/"),
			expiresAfter: 10 * time.Minute,
		},
		{
			fault:        "low-memory",
			texts:        anyOf("Out of memory: Killed process", "Ran out of memory when unpacking"),
			expiresAfter: 10 * time.Minute,
		},
		{
			fault:        "disk-full",
			texts:        anyOf("o space left on device"),
			with:         anyOf("/var/", "/sysroot/", "/ostree/"),
			without:      anyOf("/run/"),
			expiresAfter: 10 * time.Minute,
		},
		{
			fault:        "slow-disk",
			texts:        anyOf("slow fdatasync", "leader is overloaded likely from slow disk", "etcdserver: request timed out"),
			minCount:     20,
			minDuration:  time.Minute,
			expiresAfter: 2 * time.Minute,
		},

		// Ignition waits 10 s for a response but 30 s for a connection, so a longer silence means that the SYN was dropped.
		{
			fault:      "port-blocked",
			texts:      anyOf(": attempt #"),
			with:       anyOf("GET http"),
			when:       isLiveLog,
			subject:    regexp.MustCompile(`GET https?://[^/\s]+:(\d+)/`),
			hangsAfter: 15 * time.Second,
			clearedBy:  append(anyOf("GET error: "), answered...),
		},
		{
			fault:        "port-blocked",
			texts:        anyOf("GET error: "),
			with:         anyOf("i/o timeout"),
			without:      anyOf("lookup "),
			subject:      dialled,
			clearedBy:    answered,
			expiresAfter: time.Minute,
		},
		{
			fault:        "port-blocked",
			texts:        anyOf("GET error: "),
			with:         anyOf("no route to host"),
			without:      anyOf("lookup "),
			subject:      dialled,
			minDuration:  15 * time.Second,
			clearedBy:    answered,
			expiresAfter: time.Minute,
		},
		// upikit's load balancer always accepts connections. In a log from another install,
		// a refused connection may only mean that the server has not started yet.
		{
			fault:        "port-blocked",
			texts:        anyOf("GET error: "),
			with:         anyOf("connection refused"),
			without:      anyOf("lookup "),
			when:         isLiveLog,
			subject:      dialled,
			minDuration:  15 * time.Second,
			clearedBy:    answered,
			expiresAfter: time.Minute,
		},
		{
			fault:        "port-blocked",
			texts:        anyOf(":6443: connect: no route to host", ":6443: i/o timeout"),
			subject:      dialled,
			minCount:     10,
			minDuration:  10 * time.Minute,
			expiresAfter: 2 * time.Minute,
		},
		{
			fault:        "no-address",
			texts:        anyOf("connect: network is unreachable"),
			with:         anyOf("GET error: "),
			without:      anyOf("dial tcp ["),
			minDuration:  20 * time.Second,
			clearedBy:    answered,
			expiresAfter: time.Minute,
		},

		{
			fault:        "no-resolver",
			texts:        anyOf(" on [::1]:53", " on 127.0.0.1:53"),
			with:         anyOf("GET error: ", "lookup api-int."),
			minDuration:  20 * time.Second,
			clearedBy:    answered,
			expiresAfter: 30 * time.Second,
		},
		{
			fault:        "host-resolver",
			texts:        anyOf(" on [::1]:53", " on 127.0.0.1:53"),
			with:         anyOf("connection refused"),
			without:      anyOf("GET error: ", "lookup api-int.", "]: "),
			when:         isSavedLog,
			expiresAfter: time.Minute,
		},
		{
			fault:        "dns-blocked",
			texts:        anyOf(":53: i/o timeout", ":53: read: connection refused", ":53: read: no route to host"),
			with:         anyOf("GET error: ", "pinging container registry"),
			without:      anyOf("[::1]:53", "127.0.0.1:53"),
			minCount:     2,
			minDuration:  10 * time.Second,
			clearedBy:    resolved,
			expiresAfter: time.Minute,
		},
		{
			fault:        "dns-failing",
			texts:        anyOf(": no such host", ": server misbehaving"),
			with:         anyOf("GET error: ", "pinging container registry", "lookup api-int."),
			minCount:     3,
			minDuration:  20 * time.Second,
			clearedBy:    resolved,
			expiresAfter: time.Minute,
		},
		{
			fault:        "dns-local",
			texts:        anyOf("Temporary failure in name resolution"),
			with:         anyOf(".local:", ".local ", ".local/"),
			without:      anyOf("cluster.local"),
			minDuration:  20 * time.Second,
			clearedBy:    resolved,
			expiresAfter: time.Minute,
		},
		{
			fault:        "dns-wildcard",
			texts:        anyOf("certificate is valid for *.apps."),
			when:         namesExternalHost,
			expiresAfter: 5 * time.Minute,
		},
		{
			fault: "no-hostname",
			texts: anyOf("system:node:localhost", "node-valid-hostname.service: Failed", "Wait for a non-localhost hostname"),
			with:  anyOf("system:node:", "Failed"),
		},

		{
			fault:        "config-wait",
			texts:        anyOf(`/config/master": `),
			with:         noServer,
			without:      anyOf("lookup "),
			clearedBy:    fetched,
			expiresAfter: time.Minute,
		},
		{
			fault:        "no-config-server",
			texts:        anyOf(`/config/master": `),
			with:         noServer,
			without:      anyOf("lookup "),
			when:         isSavedLog,
			minDuration:  30 * time.Minute,
			minCount:     100,
			clearedBy:    fetched,
			expiresAfter: time.Minute,
		},
		{
			fault: "worker-wait",
			texts: anyOf(
				"GET result: Internal Server Error",
				`refusing to serve bootstrap configuration to pool "worker"`,
				`refusing to serve bootstrap configuration to pool \"worker\"`,
			),
			clearedBy:    fetched,
			expiresAfter: time.Minute,
		},
		{
			fault:        "worker-wait",
			texts:        anyOf(`/config/worker": `),
			with:         noServer,
			without:      anyOf("lookup "),
			clearedBy:    fetched,
			expiresAfter: time.Minute,
		},
		{
			fault:        "wrong-ca",
			texts:        anyOf("certificate signed by unknown authority"),
			with:         anyOf(":22623/config/"),
			clearedBy:    fetched,
			expiresAfter: time.Minute,
		},

		{
			fault:        "pull-secret",
			texts:        anyOf("illegal base64 data at input byte"),
			clearedBy:    pulled,
			expiresAfter: 5 * time.Minute,
		},
		{
			fault:        "release-gone",
			texts:        anyOf("manifest unknown"),
			without:      anyOf(".sig", "level=debug"),
			clearedBy:    pulled,
			expiresAfter: 2 * time.Minute,
		},
		// With OKD's placeholder pull secret, pulls of Red Hat's catalogs and samples are always denied.
		{
			fault:        "pull-denied",
			texts:        anyOf("unauthorized: ", "invalid username/password"),
			with:         anyOf("docker://", "reading manifest"),
			without:      anyOf("registry.redhat.io"),
			minCount:     2,
			clearedBy:    pulled,
			expiresAfter: 2 * time.Minute,
		},
		{
			fault:        "pull-failing",
			texts:        anyOf("Pull failed. Retrying", "Failed to fetch release image; retrying", "Failed to query release image; retrying"),
			minCount:     3,
			minDuration:  10 * time.Second,
			clearedBy:    pulled,
			expiresAfter: 3 * time.Minute,
		},
		{
			fault: "image-mismatch",
			texts: anyOf("Invalid refspec ostree-unverified-registry:", "Expected single docker ref", "unsupported feature(s): FEATURE_C12"),
		},
		{
			fault:     "node-image-pull",
			texts:     anyOf("node-image-pull.service", "Node Image Pull"),
			with:      anyOf("Failed with result 'exit-code'", "Failed to start"),
			clearedBy: append(anyOf("Finished Node Image Pull", "Finished node-image-pull"), pulled...),
		},
		{
			fault:        "bootkube-restarts",
			texts:        anyOf("bootkube.service: Failed with result"),
			minCount:     5,
			clearedBy:    anyOf("bootkube.service complete", "All self-hosted control plane components successfully started"),
			expiresAfter: 5 * time.Minute,
		},

		{
			fault:        "clock-behind",
			texts:        invalid,
			with:         anyOf(" is before "),
			when:         farFromValidity,
			clearedBy:    fetched,
			expiresAfter: 2 * time.Minute,
		},
		{
			fault:        "clock-ahead",
			texts:        invalid,
			with:         anyOf(" is after "),
			when:         aheadOfHost,
			clearedBy:    fetched,
			expiresAfter: 2 * time.Minute,
		},
		{
			fault:        "certificates-expired",
			texts:        invalid,
			without:      anyOf(" is before "),
			clearedBy:    fetched,
			expiresAfter: 2 * time.Minute,
		},
		{
			fault: "csr-pending",
			texts: anyOf("node-bootstrapper"),
			with:  anyOf(" Pending"),
			when:  isSavedLog,
		},
		{
			fault:        "serving-certificate",
			texts:        anyOf("remote error: tls: internal error"),
			with:         anyOf("Error from server", "error dialing backend"),
			when:         isSavedLog,
			expiresAfter: 5 * time.Minute,
		},
		{
			fault:        "serving-certificate",
			texts:        anyOf("remote error: tls: internal error", "no serving certificate available for the kubelet"),
			with:         anyOf(":10250", "kubelet"),
			minCount:     10,
			minDuration:  10 * time.Minute,
			expiresAfter: 2 * time.Minute,
		},
		// The installer logs an operator's conditions as errors only once it has given up.
		{
			fault:     "no-router",
			texts:     anyOf("RouteHealth", "OAuthServerRouteEndpointAccessibleController"),
			with:      anyOf("level=error", "ERROR Cluster operator"),
			when:      isSavedLog,
			clearedBy: anyOf("Install complete!"),
		},
	}
}

// bootedTexts returns the texts that a node prints after it has left its initramfs.
func bootedTexts() []string {
	return anyOf(" login: ", "Ignition: user-provided config was applied", "Switching root.")
}

// match reports whether the line matches the signature, and returns the subject found in it.
func (s *signature) match(line string, host time.Time) (subject string, ok bool) {
	if !containsAny(line, s.texts) || containsAny(line, s.without) {
		return "", false
	}
	if s.with != nil && !containsAny(line, s.with) {
		return "", false
	}
	if s.when != nil && !s.when(line, host) {
		return "", false
	}
	if s.subject == nil {
		return "", true
	}
	if found := s.subject.FindStringSubmatch(line); found != nil {
		return found[1], true
	}
	return "", false
}

func containsAny(line string, texts []string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(line, text) })
}

func isLiveLog(_ string, host time.Time) bool  { return !host.IsZero() }
func isSavedLog(_ string, host time.Time) bool { return host.IsZero() }

func namesExternalHost(line string, _ time.Time) bool {
	_, rest, _ := strings.Cut(line, ", not ")
	host, _, _ := strings.Cut(rest, " ")
	return strings.Contains(host, ".") && !strings.Contains(host, ".apps.") && !strings.HasPrefix(host, "api.") && !strings.HasPrefix(host, "api-int.")
}

// certificateTimes parses the two times in Go's "current time A is before B" and "current time A is after B" errors.
func certificateTimes(line string) (current, limit time.Time, ok bool) {
	_, rest, _ := strings.Cut(line, "current time ")
	words := strings.Fields(rest)
	if len(words) < 4 {
		return current, limit, false
	}
	current, currentErr := time.Parse(time.RFC3339, words[0])
	limit, limitErr := time.Parse(time.RFC3339, strings.TrimRight(words[3], `\"',.;)]`))
	return current, limit, currentErr == nil && limitErr == nil
}

// farFromValidity returns false for a certificate that was used only seconds before it became valid.
func farFromValidity(line string, _ time.Time) bool {
	current, limit, ok := certificateTimes(line)
	return !ok || limit.Sub(current) > time.Minute
}

func aheadOfHost(line string, host time.Time) bool {
	current, _, ok := certificateTimes(line)
	return ok && !host.IsZero() && current.Sub(host) > maxSkew
}
