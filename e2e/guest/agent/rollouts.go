package main

import (
	"path"
	"slices"
	"time"
)

const (
	// rolledOutAnnotation records on an operator which revision of its configuration it has rolled out.
	rolledOutAnnotation = "rig.test/rolled-out"
	// unfinished is the value of that annotation during a rollout.
	unfinished = "unfinished"
	// rolloutGrace is how long the old pods keep an operator available while its new pods are failing.
	rolloutGrace = 15 * time.Second
)

// operand is what one operator runs, as the cluster's configuration currently describes it.
type operand struct {
	operator string
	// revision changes when the operator must roll out again.
	revision string
	// check returns the operator's state after the rollout, and the cause if that state is not settled.
	check func() (phase, error)
}

// reconcile keeps an installed cluster's operators and its ClusterVersion current.
func (o operators) reconcile() {
	watched := []string{ingressControllersPath, routerSecretsPath, path.Dir(oauthPath)}
	if o.cluster.capabilities.includes("ImageRegistry") {
		watched = append(watched, registryConfigsPath)
	}
	changed := o.admin.watch(watched...)
	for {
		pause := 5 * time.Second
		if exists(upgradeFlagFile) {
			pause = 2 * time.Second
		}
		select {
		case <-changed:
		case <-time.After(pause):
		}
		all, err := o.admin.list(operatorsPath)
		if err != nil {
			continue
		}
		// The next round tries again after an error.
		_ = o.syncVersion(all)
		_ = o.rollOutChanges(all)
	}
}

// rollOutChanges rolls out each operator whose configuration has changed, or whose last rollout did not finish.
func (o operators) rollOutChanges(all []object) error {
	operands, err := o.readOperands()
	if err != nil {
		return err
	}
	for _, wanted := range operands {
		i := slices.IndexFunc(all, func(operator object) bool { return operator.Metadata.Name == wanted.operator })
		if i >= 0 && all[i].Metadata.Annotations[rolledOutAnnotation] != wanted.revision {
			o.rollOut(all[i], wanted)
		}
	}
	return nil
}

func (o operators) rollOut(operator object, wanted operand) {
	name := wanted.operator
	starting := operator.Metadata.Annotations[rolledOutAnnotation] != unfinished
	inGrace := operator.hasCondition("Available") && !operator.hasCondition("Degraded")
	if starting {
		o.recordRevision(name, unfinished)
	} else {
		inGrace = inGrace && time.Since(operator.condition("Progressing").Since) < rolloutGrace
	}
	if starting && inGrace {
		o.set(name, rolling, "Rolling out")
		time.Sleep(time.Second)
	}
	state, err := wanted.check()
	if err == nil {
		o.set(name, settled, "")
		o.recordRevision(name, wanted.revision)
		return
	}
	if inGrace && state == down {
		state = rolling
	}
	if !operator.reports(o.status(state, err.Error())) || starting {
		o.log.printf("Waiting for the operator %s: %v", name, err)
		o.set(name, state, err.Error())
	}
}

func (o operators) recordRevision(name, revision string) {
	annotated := object{Metadata: metadata{Annotations: map[string]string{rolledOutAnnotation: revision}}}
	o.log.until("the operator "+name, func() error { return o.admin.patch(operatorsPath+"/"+name, annotated) })
}

// readOperands reads the configuration of the operators that follow one.
func (o operators) readOperands() ([]operand, error) {
	ingress, err := o.syncIngress()
	if err != nil {
		return nil, err
	}
	authentication, err := o.authentication(ingress)
	if err != nil {
		return nil, err
	}
	operands := []operand{o.routers(ingress), authentication}
	if o.cluster.capabilities.includes("Console") {
		operands = append(operands, o.console(ingress))
	}
	if !o.cluster.capabilities.includes("ImageRegistry") {
		return operands, nil
	}
	registry, err := o.registry()
	return append(operands, registry), err
}
