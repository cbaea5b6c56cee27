package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/upikit/upikit/report"
)

// createImage is a script that joins a qcow2 header and 90 copies of 16 MiB of a real program. Each part is an xz
// stream with one block of undeclared size, so xz decodes them in sequence on one thread.
const createImage = `
test ! -e "$1" || exit 0
mkdir -p "${1%/*}"
qemu-img create -q -f qcow2 header 2G
dd if="$2" bs=16M skip=1 count=1 status=none | xz -T1 -2 >piece
{ xz -T1 <header; for _ in {1..90}; do cat piece; done; } >"$1.new"
mv "$1.new" "$1"`

// deleteImage is a script that deletes all stored copies of the image. It also flushes dirty pages, which would slow
// down the next run.
const deleteImage = `
upikit destroy --yes
rm -rf plain.qcow2 /var/cache/upikit/v1/{images,sources} /var/lib/libvirt/images/upikit-base-*
sync -f .`

func image(b *bench) ([]row, error) {
	packed := toolsPath("bench", "image-1.qcow2.xz")
	if err := b.shell(createImage, packed, toolsPath("conda", "bin", "kube-apiserver")); err != nil {
		return nil, err
	}
	info, err := os.Stat(packed)
	if err != nil {
		return nil, err
	}
	site := httptest.NewServer(http.FileServer(http.Dir(filepath.Dir(packed))))
	b.addCleanup(site.Close)
	if err := b.shell(`echo "image: $1" >>lab.yaml`, site.URL+"/"+info.Name()); err != nil {
		return nil, err
	}
	b.addCleanup(func() { _ = b.shell(deleteImage) })
	fromScratch := func(measurement func() (float64, error)) func() (float64, error) {
		return func() (float64, error) {
			if err := b.shell(deleteImage); err != nil {
				return 0, err
			}
			return measurement()
		}
	}
	// A round takes most of a minute.
	pair, err := alternate(max(1, b.rounds-1), fromScratch(b.imageStep), fromScratch(func() (float64, error) {
		return b.timed("sh", "-c", `xz -d <"$0" >plain.qcow2`, packed)
	}))
	if err != nil {
		return nil, err
	}
	ratio := pair[0].dividedBy(pair[1])
	return []row{{
		measure: "A 1.5 GB `.xz` image, from request to base volume", goal: "within 1.1x of `xz -d`", result: ratio.format("x"), met: ratio.median() <= 1.1,
		detail: fmt.Sprintf("upikit %s; xz %s; %d MB compressed", pair[0].format(" s"), pair[1].format(" s"), info.Size()/1e6),
	}}, nil
}

func (b *bench) imageStep() (float64, error) {
	out, err := b.run("upikit", "up", "--until", "image", "--output", "json")
	if err != nil {
		return 0, err
	}
	var summary report.Summary
	if err := json.Unmarshal([]byte(out), &summary); err != nil {
		return 0, err
	}
	for _, step := range summary.Steps {
		if step.ID == "image" && step.State == report.StepApplied {
			return step.Seconds, nil
		}
	}
	return 0, errors.New("`up` did not store the image")
}
