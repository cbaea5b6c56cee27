package main

// topology contains the settings that depend on the replica counts.
type topology struct {
	MastersSchedulable                            bool
	ControlPlane, Infrastructure, RouterPlacement string
}

func topologyOf(c *config) topology {
	var workers int64
	for _, p := range c.Compute {
		workers += *p.Replicas
	}
	t := topology{workers == 0, "HighlyAvailable", "HighlyAvailable", "Workers"}
	if *c.ControlPlane.Replicas < 3 {
		t.ControlPlane = "SingleReplica"
		t.RouterPlacement = "ControlPlane"
	}
	switch workers {
	case 0:
		t.Infrastructure = t.ControlPlane
	case 1:
		t.Infrastructure = "SingleReplica"
	}
	return t
}
