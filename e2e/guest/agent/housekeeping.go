package main

import (
	"net/http"
	"time"
)

// issuedLifetime is how long an issued CSR is kept. In a real cluster it is an hour.
const issuedLifetime = 30 * time.Second

// runHousekeeping labels nodes, deletes issued CSRs and runs apps. Anything that fails is retried in a later round.
func runHousekeeping(admin *api, c *cluster) {
	issued := map[string]time.Time{}
	for range time.Tick(3 * time.Second) {
		labelNodes(admin, c)
		deleteIssued(admin, issued)
		runApps(admin)
	}
}

func labelNodes(admin *api, c *cluster) {
	const prefix = "node-role.kubernetes.io/"
	nodes, _ := admin.list(nodesPath + "?labelSelector=!" + prefix + "master,!" + prefix + "worker")
	for _, node := range nodes {
		labels := map[string]string{}
		pool := role(node.Metadata.Labels[roleLabel])
		if pool == master {
			labels[prefix+"master"] = ""
			labels[prefix+"control-plane"] = ""
		}
		if settingsFor(c, pool).Schedulable {
			labels[prefix+"worker"] = ""
		}
		_ = admin.patch(nodesPath+"/"+node.Metadata.Name, object{Metadata: metadata{Labels: labels}})
	}
}

func deleteIssued(admin *api, firstSeen map[string]time.Time) {
	requests, _ := admin.list(csrsPath)
	for _, request := range requests {
		name := request.Metadata.Name
		switch since, seen := firstSeen[name]; {
		case len(request.Status.Certificate) == 0:
		case !seen:
			firstSeen[name] = time.Now()
		case time.Since(since) > issuedLifetime:
			_, _ = admin.call(http.MethodDelete, csrsPath+"/"+name, nil)
			delete(firstSeen, name)
		}
	}
}
