package main

import (
	"encoding/json"
	"errors"
	"time"
)

const (
	registryOperator = "image-registry"
	registryPath     = "/apis/imageregistry.operator.openshift.io/v1/configs/cluster"
	oauthPath        = "/apis/config.openshift.io/v1/oauths/cluster"
)

type registrySpec struct {
	ManagementState, RolloutStrategy string
	Replicas                         int
	Storage                          struct{ PVC struct{ Claim string } }
}

// followConfigs rolls an operator out after each change to its config, and only after a pause, as the real ones do.
func (o operators) followConfigs() {
	for range time.Tick(5 * time.Second) {
		o.follow(registryPath, registryOperator, o.registryRuns)
		o.follow(oauthPath, "authentication", o.providersHaveSecrets)
	}
}

func (o operators) follow(path, name string, ready func(spec []byte) error) {
	config, err := get[object](o.admin, path)
	if err != nil || config.Metadata.Generation == 1 || config.Status.Observed == config.Metadata.Generation {
		return
	}
	if err := ready(config.Spec); err != nil {
		o.set(name, rolling, err.Error())
		return
	}
	o.set(name, rolling, "Rolling out")
	time.Sleep(time.Second)
	o.set(name, settled, "")
	// These kinds have no status subresource, so this write is a generation too.
	_ = o.admin.patch(path, object{Status: status{Observed: config.Metadata.Generation + 1}})
}

func (o operators) registryRuns(raw []byte) error {
	var spec registrySpec
	if err := json.Unmarshal(raw, &spec); err != nil || spec.ManagementState != "Managed" {
		return err
	}
	if spec.Replicas > 1 || spec.RolloutStrategy != "Recreate" {
		return errors.New("a ReadWriteOnce claim needs one replica and the Recreate strategy")
	}
	claim, err := get[object](o.admin, "/api/v1/namespaces/openshift-image-registry/persistentvolumeclaims/"+spec.Storage.PVC.Claim)
	if err == nil && claim.Status.Phase != "Bound" {
		return errors.New("the registry's claim is not bound")
	}
	return err
}

func (o operators) providersHaveSecrets(raw []byte) error {
	var spec struct {
		IdentityProviders []struct {
			HTPasswd *struct{ FileData metadata }
		}
	}
	err := json.Unmarshal(raw, &spec)
	for _, provider := range spec.IdentityProviders {
		if provider.HTPasswd != nil {
			err = errors.Join(err, o.admin.probe("/api/v1/namespaces/openshift-config/secrets/"+provider.HTPasswd.FileData.Name))
		}
	}
	return err
}
