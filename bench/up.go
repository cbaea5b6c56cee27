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

// warmUp times `up` with everything downloaded and stored, and takes away each moment
// in which the installer ran or libvirt had a call to answer.
func warmUp(b *bench) ([]row, error) {
	calls, err := relayLibvirt(b)
	if err != nil {
		return nil, err
	}
	b.later(func() { _ = b.destroy() })
	if err := b.shell(`upikit up --until network; upikit destroy --yes` + timeInstaller); err != nil {
		return nil, err
	}
	b.later(func() {
		_ = b.shell(`for real in /var/cache/upikit/v1/programs/*/*.real; do mv "$real" "${real%.real}"; done`)
	})
	var own, whole, installer, libvirt, count samples
	for range b.rounds {
		calls.take()
		run := span{began: time.Now()}
		if _, err := b.run("upikit", "up", "--until", "control-plane"); err != nil {
			return nil, err
		}
		run.ended = time.Now()
		answering := calls.take()
		installing, err := readSpans(filepath.Join(b.dir, "installer.spans"))
		if err != nil {
			return nil, err
		}
		if len(answering) == 0 {
			return nil, errors.New("upikit reached libvirt without the relay")
		}
		took := run.ended.Sub(run.began)
		own = append(own, (took - covered(append(installing, answering...), run)).Seconds())
		whole, count = append(whole, took.Seconds()), append(count, float64(len(answering)))
		installer, libvirt = append(installer, covered(installing, run).Seconds()), append(libvirt, covered(answering, run).Seconds())
		if err := b.destroy(); err != nil {
			return nil, err
		}
	}
	return []row{under("Warm `up` until bootstrap and masters run, less the installer's and libvirt's time", 1, own, " s",
		fmt.Sprintf("whole %s; installer %s s; libvirt %s s in %.0f calls", whole.show(" s"), number(installer.median()), number(libvirt.median()), count.median()))}, nil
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
