package main

import (
	"encoding/json"
	"errors"
	"strconv"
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

// rolledOutAnnotation records on an operator which generation of its config it has rolled out.
const rolledOutAnnotation = "rig.test/rolled-out"

// reconcile keeps an installed cluster's operators and its ClusterVersion current.
func (o operators) reconcile() {
	for range time.Tick(5 * time.Second) {
		all, err := o.admin.list(operatorsPath)
		if err != nil {
			continue
		}
		o.reportDegraded(all)
		for _, operator := range all {
			switch operator.Metadata.Name {
			case registryOperator:
				o.rollOutOnChange(registryPath, operator, o.checkRegistry)
			case "authentication":
				o.rollOutOnChange(oauthPath, operator, o.checkProviderSecrets)
			}
		}
	}
}

// rollOutOnChange rolls out an operator if its config has changed. As with real operators, there is a delay first.
func (o operators) rollOutOnChange(path string, operator object, ready func(spec []byte) error) {
	name := operator.Metadata.Name
	config, err := get[object](o.admin, path)
	generation := strconv.Itoa(config.Metadata.Generation)
	if err != nil || generation == "1" || generation == operator.Metadata.Annotations[rolledOutAnnotation] {
		return
	}
	if err := ready(config.Spec); err != nil {
		o.set(name, rolling, err.Error())
		return
	}
	o.set(name, rolling, "Rolling out")
	time.Sleep(time.Second)
	o.set(name, settled, "")
	_ = o.admin.patch(operatorsPath+"/"+name, object{Metadata: metadata{Annotations: map[string]string{rolledOutAnnotation: generation}}})
}

func (o operators) checkRegistry(raw []byte) error {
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

func (o operators) checkProviderSecrets(raw []byte) error {
	paths, err := htpasswdSecrets(raw)
	for _, path := range paths {
		err = errors.Join(err, o.admin.probe(path))
	}
	return err
}

// htpasswdSecrets returns the paths of the secrets that an OAuth spec's HTPasswd providers name.
func htpasswdSecrets(raw []byte) ([]string, error) {
	var spec struct {
		IdentityProviders []struct {
			HTPasswd *struct{ FileData metadata }
		}
	}
	err := json.Unmarshal(raw, &spec)
	var paths []string
	for _, provider := range spec.IdentityProviders {
		if provider.HTPasswd != nil {
			paths = append(paths, "/api/v1/namespaces/openshift-config/secrets/"+provider.HTPasswd.FileData.Name)
		}
	}
	return paths, err
}
