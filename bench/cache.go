package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const cacheStore = "/var/cache/upikit/registry-v1/objects"

// configureAsNode is a script that copies the registry mirrors and the CA from the bootstrap node's config to this
// host.
const configureAsNode = `
extract() {
	jq -r --arg path "$1" '.storage.files[] | select(.path == $path) | .contents.source | sub("^[^,]*,"; "")' \
		/var/lib/upikit/clusters/*/private/generation-*/configs/bootstrap.ign | base64 -d >"$2"
}
extract /etc/containers/registries.conf /etc/containers/registries.conf
extract /etc/pki/ca-trust/source/anchors/ca.crt /etc/ssl/certs/node.pem`

const sixPulls = `seq 6 | xargs -P 6 -I N sh -ec 'for image in $(cat images.txt); do
	skopeo copy --quiet --insecure-policy "docker://$image" "dir:pulled/N/${image#*:}"; done'`

// startWithCache starts the services of a cluster with the image cache enabled.
func (b *bench) startWithCache() error {
	b.addCleanup(func() { _ = b.shell(`umount pulled; upikit destroy --yes; : >/etc/containers/registries.conf`) })
	return b.shell(`echo 'cache: true' >>lab.yaml; curl -fsSO http://releases.rig.test/images.txt
		mount --mkdir -t tmpfs pulled pulled; mkdir pulled/{1..6}; upikit up --until services` + configureAsNode)
}

func (b *bench) runForNumber(script string) (float64, error) {
	out, err := b.run("bash", "-euo", "pipefail", "-c", script)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(strings.TrimSpace(out), 64)
}

// cachePulls measures six skopeo clients that pull the rig's release at the same time.
func cachePulls(b *bench) ([]row, error) {
	if err := b.startWithCache(); err != nil {
		return nil, err
	}
	const sent = `curl -fsS --cacert /etc/ssl/certs/upikit-rig.pem https://registry.rig.test/sent`
	var upstream, sizes samples
	for range b.rounds {
		before, err := b.runForNumber(`rm ` + cacheStore + `/*; ` + sent)
		if err != nil {
			return nil, err
		}
		after, err := b.runForNumber(sixPulls + ` >&2; ` + sent)
		if err != nil {
			return nil, err
		}
		size, err := b.runForNumber(`find pulled/1 -type f -regextype egrep -regex '.*/[0-9a-f]{64}' -printf '%f %s\n' | sort -u | awk '{ sum += $2 } END { print sum }'`)
		if err != nil {
			return nil, err
		}
		upstream = append(upstream, after-before)
		sizes = append(sizes, size)
	}
	ratio := upstream.dividedBy(sizes)
	const site = ` OUTPUT -d 127.0.0.80,127.0.0.54 -j REJECT`
	return []row{
		{
			measure: "Upstream bytes when six `skopeo` clients pull a release at once", goal: "1.0x its size", result: ratio.format("x"), met: ratio.median() <= 1,
			detail: fmt.Sprintf("%.0f bytes sent for a release of %.0f bytes", upstream.median(), sizes.median()),
		},
		b.pullsWithFault("every upstream off, after `cache fill` and a new `up --until services`",
			`upikit cache fill; upikit destroy --yes; iptables -A`+site+`; upikit up --release 4.20.0-okd-scos.0 --until services`+configureAsNode, `iptables -D`+site),
		b.pullsWithFault("the cache down", `upikit stop`, ``),
		b.pullsWithFault("the cache's disk full",
			`mount -t tmpfs -o size=64k full `+cacheStore+`; cat /dev/zero >`+cacheStore+`/filler || upikit up --until services`, `upikit stop; umount `+cacheStore),
	}, nil
}

// pullsWithFault runs the script inject, then the six pulls, then the script restore.
func (b *bench) pullsWithFault(what, inject, restore string) row {
	r := row{measure: "The same pulls with " + what, goal: "succeed", result: "fail"}
	var took float64
	err := b.shell(inject)
	if err == nil {
		took, err = b.timed("bash", "-euo", "pipefail", "-c", sixPulls)
	}
	_ = b.shell(restore)
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		return r
	}
	r.result = "succeed"
	r.met = true
	r.detail = "in " + formatNumber(took) + " s"
	return r
}

// placeBlob is a script that puts one large blob in both stores, and configures docker-registry with the cache's
// certificate.
const placeBlob = `
head -c 256M /dev/urandom >blob
sum=$(sha256sum blob | cut -c -64)
one=$(find "$1" -name 'blobs-*' -print -quit)
cp blob "${one%-*}-$sum"
v2=theirs/docker/registry/v2
mkdir -p "$v2/blobs/sha256/${sum::2}/$sum" "$v2/repositories/$2/_layers/sha256/$sum"
mv blob "$v2/blobs/sha256/${sum::2}/$sum/data"
printf sha256:%s "$sum" | tee digest >"$v2/repositories/$2/_layers/sha256/$sum/link"
identity=$(echo /var/lib/upikit/clusters/*/private/image-cache.pem)
jq -n --arg pem "$identity" '{version: "0.1", log: {level: "error", accesslog: {disabled: true}},
	storage: {filesystem: {rootdirectory: "theirs"}}, http: {addr: "192.168.100.1:5000", tls: {certificate: $pem, key: $pem}}}' >registry.yaml
sync`

// cacheThroughput measures six clients that read a cached blob over TLS. They use HTTP/1.1, which is the faster
// protocol for both servers.
func cacheThroughput(b *bench) ([]row, error) {
	const repository = "registry.rig.test/okd/scos-content"
	if err := b.startWithCache(); err != nil {
		return nil, err
	}
	b.addCleanup(func() { _ = b.shell(`find "$1" -size +200M -delete`, cacheStore) })
	if err := b.shell(placeBlob, cacheStore, repository); err != nil {
		return nil, err
	}
	digest, err := os.ReadFile(filepath.Join(b.dir, "digest"))
	if err == nil {
		_, err = b.start(portIsOpen("192.168.100.1:5000"), "docker-registry", "serve", "registry.yaml")
	}
	if err != nil {
		return nil, err
	}
	from := func(host string) func() (float64, error) {
		url := "https://" + host + ":5000/v2/" + repository + "/blobs/" + string(digest)
		return func() (float64, error) {
			took, err := b.timed("bash", "-euo", "pipefail", "-c", `seq 6 | xargs -P 6 -I N curl -fsSk --http1.1 -o /dev/null "$0"`, url)
			return 6 * 256 / took, err
		}
	}
	pair, err := alternate(b.rounds, from("192.168.100.99"), from("192.168.100.1"))
	if err != nil {
		return nil, err
	}
	return []row{ratioRow("Cached blob throughput", 1, pair, " MiB/s", "docker-registry")}, nil
}

// cacheIdleMemory measures the memory of `serve` after it has fetched and served a release.
func cacheIdleMemory(b *bench) ([]row, error) {
	if err := b.startWithCache(); err != nil {
		return nil, err
	}
	var memory samples
	for range b.rounds {
		kib, err := b.runForNumber(`rm ` + cacheStore + `/*; ` + sixPulls + `; sleep 1
			awk '/^VmRSS:/ { print $2 }' "/proc/$(pgrep -f '[u]pikit serve --run-dir')/status"`)
		if err != nil {
			return nil, err
		}
		memory = append(memory, kib/1024)
	}
	return []row{limitRow("Idle `serve` with the image cache: memory", 40, memory, " MiB", "resident, a second after six pulls of a release")}, nil
}
