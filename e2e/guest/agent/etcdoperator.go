package main

import (
	"net"
	"time"
)

const memberRemoved = "EtcdBootstrapMemberRemoved"

// memberRemovalTakes is the time in which bootstrap looks complete and is not.
const memberRemovalTakes = 6 * time.Second

// removeBootstrapMember needs the bootstrap node after that has reported completion.
// If it is gone by then, the install goes no further.
func removeBootstrapMember(log unit, admin *api) {
	var etcd object
	log.until("its configuration", func() (err error) {
		etcd, err = get[object](admin, etcdPath)
		return err
	})
	if etcd.is(memberRemoved) {
		return
	}
	report := func(removed bool, message string) {
		log.until("the API", func() error {
			return admin.setStatus(etcdPath, status{Conditions: []condition{
				newCondition("EtcdRunningInCluster", true, ""), newCondition(memberRemoved, removed, message),
			}})
		})
	}
	report(false, "the bootstrap member is still needed")
	log.until("bootstrap to complete", func() error { return bootstrapComplete(admin) })
	time.Sleep(memberRemovalTakes)
	log.until("the bootstrap member", func() error {
		endpoints, err := get[object](admin, configMapsPath("openshift-etcd")+"/etcd-endpoints")
		if err == nil {
			_, err = reach(net.JoinHostPort(endpoints.Metadata.Annotations[etcdMemberAnnotation], etcdMemberPort))
		}
		return err
	})
	report(true, "etcd bootstrap member is removed")
	log.printf("The bootstrap member is removed")
}
