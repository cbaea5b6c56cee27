package vm

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/upikit/upikit/internal/testenv"
)

func TestBootableReadsWhatQEMUWrote(t *testing.T) {
	create := testenv.Program(t, "qemu-img")
	write := testenv.Program(t, "qemu-io")
	table := []string{"write -P 0xee 450 1", "write -P 0x55 510 1", "write -P 0xaa 511 1"}
	installed := append([]string{"write -P 1 1G 64k", "write -P 0xeb 0 440"}, table...)
	for name, c := range map[string]struct {
		writes []string
		want   bool
	}{
		"blank":                     {nil, false},
		"half written":              {[]string{"write -P 1 1M 1M"}, false},
		"an empty table":            {table, false},
		"boot code without a table": {installed[:2], false},
		"installed":                 {installed, true},
		"installed, then wiped":     {append(installed[:5:5], "write -z 0 1M"), false},
	} {
		disk := filepath.Join(t.TempDir(), "disk.qcow2")
		run(t, create, "create", "-f", "qcow2", disk, "2G")
		for _, command := range c.writes {
			run(t, write, "-c", command, disk)
		}
		file := must(os.Open(disk))(t)
		got, err := bootable(func(offset uint64) (sector header, err error) {
			_, err = file.ReadAt(sector[:], int64(offset))
			if errors.Is(err, io.EOF) {
				err = nil
			}
			return sector, err
		})
		ok(t, errors.Join(err, file.Close()))
		if got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestLiveXML(t *testing.T) {
	domain := changed(sampleDomain(), func(d *Domain) { d.Kernel = &Kernel{Path: "/p/kernel", Initrd: "/p/initrd", Args: "a=<b>"} })
	wantText(t, must(domain.XML())(t), "<kernel>/p/kernel</kernel>", "<cmdline>a=&lt;b&gt;</cmdline>", "<on_reboot>destroy</on_reboot>")
}
