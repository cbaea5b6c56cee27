package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// timeInstaller wraps the cached installer in a script that logs when each run began and ended.
const timeInstaller = `
installer=$(echo /var/cache/upikit/v1/programs/*/openshift-install)
mv "$installer" "$installer.real"
cat >"$installer" <<EOF
#!/bin/bash
began=\$EPOCHREALTIME
"$installer.real" "\$@" || exit
echo "\${began/[.,]} \${EPOCHREALTIME/[.,]}" >>"$PWD/installer.spans"
EOF
chmod 755 "$installer"`

// upWithWarmCache measures `up` when everything is already downloaded and stored. It subtracts all time in which the
// installer was running or libvirt was handling a call.
func upWithWarmCache(b *bench) ([]row, error) {
	calls, err := relayLibvirt(b)
	if err != nil {
		return nil, err
	}
	b.addCleanup(func() { _ = b.destroy() })
	if err := b.shell(`upikit up --until network; upikit destroy --yes` + timeInstaller); err != nil {
		return nil, err
	}
	b.addCleanup(func() {
		_ = b.shell(`for real in /var/cache/upikit/v1/programs/*/*.real; do mv "$real" "${real%.real}"; done`)
	})
	var own, whole, installer, libvirt, count samples
	for range b.rounds {
		calls.drain()
		run := span{began: time.Now()}
		if _, err := b.run("upikit", "up", "--until", "control-plane"); err != nil {
			return nil, err
		}
		run.ended = time.Now()
		answering := calls.drain()
		installing, err := readSpans(filepath.Join(b.dir, "installer.spans"))
		if err != nil {
			return nil, err
		}
		if len(answering) == 0 {
			return nil, errors.New("no libvirt calls were recorded: upikit did not connect through the benchmark's proxy")
		}
		took := run.ended.Sub(run.began)
		own = append(own, (took - covered(append(installing, answering...), run)).Seconds())
		whole = append(whole, took.Seconds())
		count = append(count, float64(len(answering)))
		installer = append(installer, covered(installing, run).Seconds())
		libvirt = append(libvirt, covered(answering, run).Seconds())
		if err := b.destroy(); err != nil {
			return nil, err
		}
	}
	const measure = "Warm `up` until the bootstrap and control plane VMs run, excluding installer and libvirt time"
	detail := fmt.Sprintf("total %s; installer %s s; libvirt %s s in %.0f calls",
		whole.format(" s"), formatNumber(installer.median()), formatNumber(libvirt.median()), count.median())
	return []row{limitRow(measure, 1, own, " s", detail)}, nil
}

func readSpans(path string) (spans []span, err error) {
	data, err := os.ReadFile(path)
	for line := range strings.Lines(string(data)) {
		var began, ended int64
		if _, err := fmt.Sscan(line, &began, &ended); err != nil {
			return nil, fmt.Errorf("read %s: %w", path, err)
		}
		spans = append(spans, span{time.UnixMicro(began), time.UnixMicro(ended)})
	}
	return spans, err
}

func (b *bench) destroy() error {
	_, err := b.run("upikit", "destroy", "--yes")
	return err
}
