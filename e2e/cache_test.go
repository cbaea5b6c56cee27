package e2e

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/vincent-petithory/dataurl"

	"github.com/upikit/upikit/internal/testenv"
	"github.com/upikit/upikit/report"
)

const cachedImages = "/var/cache/upikit/registry-v1/objects"

// withCache enables the cache, and saves the list of the release's images while the site is still reachable.
func withCache(t *testing.T) {
	testenv.Program(t, "skopeo")
	shell(t, `echo 'cache: true' >>lab.yaml; curl -fsSO http://releases.rig.test/images.txt`)
}

// pullAsNodes pulls the release with six concurrent clients, with the mirrors and the CA from the bootstrap node's config.
func pullAsNodes(t *testing.T) {
	t.Helper()
	config := decode[struct {
		Storage struct {
			Files []struct {
				Path     string
				Contents struct{ Source string }
			}
		}
	}](t, shell(t, `cat /var/lib/upikit/clusters/*/private/generation-*/configs/bootstrap.ign`))
	destinations := map[string]string{
		"/etc/containers/registries.conf":         "/etc/containers/registries.conf",
		"/etc/pki/ca-trust/source/anchors/ca.crt": "/etc/ssl/certs/node.pem",
	}
	for _, file := range config.Storage.Files {
		if to := destinations[file.Path]; to != "" {
			content, err := dataurl.DecodeString(file.Contents.Source)
			if err != nil || os.WriteFile(to, content.Data, 0o644) != nil {
				t.Fatalf("copy %s: %v", file.Path, err)
			}
		}
	}
	shell(t, `seq 6 | xargs -P 6 -I N sh -ec 'for image in $(cat images.txt); do skopeo copy --quiet --insecure-policy docker://$image dir:pulled-N; done'`)
}

func upstreamBytes(t *testing.T) int {
	t.Helper()
	sent, err := strconv.Atoi(run(t, "curl", "-fsS", "--cacert", "/etc/ssl/certs/upikit-rig.pem", "https://registry.rig.test/sent"))
	if err != nil {
		t.Fatal(err)
	}
	return sent
}

// blockSite blocks the release site, the registry and the upstream DNS server.
func blockSite(t *testing.T) {
	shell(t, `iptables -A OUTPUT -d 127.0.0.80,127.0.0.54 -j REJECT; ! curl -s http://127.0.0.80`)
}

func TestImageCache(t *testing.T) {
	t.Parallel()
	if !inRig(t) {
		return
	}
	withCache(t)
	up := []string{"upikit", "up", "--until", "services"}
	if stderr := expect(t, 0, up...).stderr; strings.Contains(stderr, "release-image") || strings.Contains(stderr, "image cache") {
		t.Errorf("up printed a warning:\n%s", stderr)
	}
	const release = 5 * 2 << 20
	pullAsNodes(t)
	if sent := upstreamBytes(t); sent < release || sent > release*101/100 {
		t.Errorf("upstream sent %d bytes of a release of about %d", sent, release)
	}
	shell(t, `! setpriv --reuid 1234 --regid 1234 --clear-groups ls `+cachedImages+` &&
		! grep -r aWQ6cGFzcwo /var/lib/upikit/clusters/*/{state.json,private/serve/{serve.log,shared/config.json}}`)
	const outsider = "198.51.100.7"
	run(t, "ip", "address", "add", outsider, "dev", "lo")
	status := run(t, "curl", "-sk", "-o", os.DevNull, "-w", "%{http_code}", "--interface", outsider, "https://192.168.100.99:5000/v2/")
	if status != "403" {
		t.Errorf("a client outside the subnet got %s", status)
	}

	// A node's first request for its config starts the prefetch.
	shell(t, `rm `+cachedImages+`/blobs-*; curl -fsSo /dev/null http://192.168.100.99:81/master.ign`)
	eventually(t, "the prefetch", func() bool {
		return strings.Contains(shell(t, `cat /var/lib/upikit/clusters/*/private/serve/serve.log`), "prefetched")
	})
	pullAsNodes(t)

	// Pulls work while the services are stopped, and then while their disk is full.
	run(t, "upikit", "stop")
	pullAsNodes(t)
	shell(t, `mount -t tmpfs -o size=64k full `+cachedImages+`; ! cat /dev/zero >`+cachedImages+`/filler`)
	run(t, up...)
	pullAsNodes(t)
	contains(t, shell(t, `cat /var/lib/upikit/clusters/*/private/serve/serve.log`), "cannot store the content in the cache")
	shell(t, `upikit stop; umount `+cachedImages)

	// Offline, another install of the cluster has the same CA and all the images.
	identity := shell(t, `cksum /var/lib/upikit/clusters/*/private/image-cache.pem`)
	blockSite(t)
	shell(t, `echo 'fips: false' >>install-config.yaml`)
	run(t, up...)
	pullAsNodes(t)
	contains(t, shell(t, `cksum /var/lib/upikit/clusters/*/private/image-cache.pem; ls -d /var/lib/upikit/clusters/*/private/generation-*`), identity, "generation-2")

	// Once nodes have booted, the cache can still be turned off, by a reload.
	shell(t, `iptables -F OUTPUT; state=$(echo /var/lib/upikit/clusters/*/state.json)
		jq '.generation.boots = {bootstrap: {at: "2025-01-01T00:00:00Z"}}' $state >frozen; cat frozen >$state; sed -i /^cache:/d lab.yaml; echo '# touched' >>install-config.yaml`)
	run(t, up...)
	expect(t, 7, "curl", "-sk", "https://192.168.100.99:5000/v2/")
	pullAsNodes(t)
	run(t, "upikit", "destroy", "--yes")
}

func TestImageCacheUnderSystemd(t *testing.T) {
	t.Setenv("UPIKIT_RIG_SYSTEMD", "1")
	if !inRig(t) {
		return
	}
	shell(t, `echo 'cache: true' >>lab.yaml`)
	run(t, "boot-systemd")
	run(t, "on-systemd", "upikit", "up", "--until", "services")
	run(t, "on-systemd", "curl", "-fsSo", os.DevNull, "http://192.168.100.99:81/master.ign")
	var log string
	eventually(t, "the prefetch to finish", func() bool {
		log = run(t, "on-systemd", "journalctl", "-u", "upikit-openshift")
		return strings.Contains(log, "prefetch")
	})
	contains(t, log, "prefetched the release")
}

func TestCacheCommands(t *testing.T) {
	t.Parallel()
	if !inRig(t) {
		return
	}
	withCache(t)
	kinds := func(command ...string) (used, unused []report.CacheKind) {
		for _, item := range decode[report.Cache](t, run(t, slices.Concat([]string{"upikit", "-o", "json", "cache"}, command)...)).Items {
			if len(item.UsedBy) > 0 {
				used = append(used, item.Kind)
			} else {
				unused = append(unused, item.Kind)
			}
		}
		return used, unused
	}
	filled := []report.CacheKind{report.CacheBootImage, report.CacheImages, report.CachePrograms}
	contains(t, run(t, "upikit", "cache", "fill"), "4.20.0-okd-scos.0")
	if used, unused := kinds("list"); used != nil || !slices.Equal(unused, filled) {
		t.Errorf("after a fill: used %v, unused %v", used, unused)
	}
	contains(t, expect(t, 2, "upikit", "cache", "prune").stderr, "--yes")

	blockSite(t)
	if stderr := expect(t, 0, "upikit", "up", "--until", "services").stderr; strings.Contains(stderr, "[release-image]") || !strings.Contains(stderr, "cache fill") {
		t.Errorf("offline, up printed:\n%s", stderr)
	}
	run(t, "upikit", "up", "--until", "image")
	pullAsNodes(t)
	if _, removed := kinds("prune", "--yes"); removed != nil {
		t.Errorf("removed a cluster's %v", removed)
	}
	shell(t, `state=$(echo /var/lib/upikit/clusters/*/state.json); cp $state good.json
		jq '.snapshots = [{name: "old", plan, release, image}] | .release = {} | .image = {volume: "another"}' good.json >$state`)
	if _, removed := kinds("prune", "--yes"); removed != nil {
		t.Errorf("removed a snapshot's %v", removed)
	}
	shell(t, `echo '{' >$(echo /var/lib/upikit/clusters/*/state.json)`)
	contains(t, expect(t, 4, "upikit", "cache", "prune", "--yes").stderr, "damaged")

	// A VM that upikit did not create uses the base volume as the backing file of a disk outside every pool.
	shell(t, `cat good.json >$(echo /var/lib/upikit/clusters/*/state.json); upikit destroy --yes
		qemu-img create -f qcow2 -F qcow2 -b /var/lib/libvirt/images/upikit-base-*.qcow2 own.qcow2
		virsh define /dev/stdin <<<"<domain type='qemu'><name>own</name><memory>65536</memory><os><type>hvm</type></os>
			<devices><disk><source file='$PWD/own.qcow2'/><target dev='vda'/></disk></devices></domain>"`)
	if _, removed := kinds("prune", "--yes"); !slices.Equal(removed, filled) {
		t.Errorf("with no cluster, removed %v", removed)
	}
	contains(t, run(t, "upikit", "cache", "list"), "base-volume", "domain own")
	shell(t, `virsh undefine own; mv own.qcow2 /var/lib/libvirt/images`)
	contains(t, run(t, "upikit", "cache", "list"), "volume own.qcow2")
	contains(t, shell(t, `rm /var/lib/libvirt/images/own.qcow2; upikit cache prune --yes; upikit cache list`), "Removed base-volume", "The cache is empty")

	shell(t, `iptables -F OUTPUT; upikit export --out exported; upikit render --out rendered; upikit explain manifests; echo 'services: external' >>lab.yaml`)
	contains(t, expect(t, 3, "upikit", "validate").stderr, "services: external")
}
