package observe

import (
	"bytes"
	"io"
	"os"
	"time"

	"github.com/upikit/upikit/internal/config"
	"github.com/upikit/upikit/internal/diagnose"
	"github.com/upikit/upikit/internal/state"
	"github.com/upikit/upikit/report"
	"github.com/upikit/upikit/vm"
)

// consoleLimit bounds one read. A whole boot of CoreOS prints a fifth of it.
const consoleLimit = 1 << 20

// console follows a serial log, which libvirt keeps across a domain's starts.
type console struct {
	path    string
	file    os.FileInfo
	offset  int64
	started time.Time
	log     *diagnose.Log
}

func (o *Observer) console(record state.Record, node string, powered bool) (*diagnose.Log, error) {
	if o.consoles == nil {
		o.consoles = map[string]*console{}
	}
	if o.consoles[node] == nil {
		o.consoles[node] = &console{path: vm.SerialLog(record.Names().Domain(node))}
	}
	return o.consoles[node].read(record.Generation.Boots[node].At, powered)
}

// FatalOnConsole gives what a running node has printed, since its last start, that it will not get over.
// A console that cannot be read shows nothing.
func (o *Observer) FatalOnConsole(node string) []report.Finding {
	log, err := o.console(o.State.Record(), node, true)
	if err != nil {
		return nil
	}
	fatal := log.Fatal(node, time.Now())
	if len(fatal) == 0 {
		return nil
	}
	return diagnose.Public(fatal, config.RecordedRedactor(o.State).String)
}

// read takes in the new lines, and forgets those from before the node was last started or seen off.
func (c *console) read(started time.Time, powered bool) (*diagnose.Log, error) {
	if c.log == nil || !started.Equal(c.started) {
		c.log, c.started = diagnose.NewLog(), started
	}
	file, err := os.Open(c.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !os.SameFile(info, c.file) || info.Size() < c.offset {
		c.offset = 0 // rotated
	}
	c.file = info
	if !powered || info.ModTime().Before(started) {
		c.log, c.offset = diagnose.NewLog(), info.Size()
	}
	c.offset = max(c.offset, info.Size()-consoleLimit)
	data, err := io.ReadAll(io.NewSectionReader(file, c.offset, info.Size()-c.offset))
	if err != nil {
		return nil, err
	}
	// A line still being written waits for the next look.
	data = data[:bytes.LastIndexAny(data, "\r\n")+1]
	c.offset += int64(len(data))
	if len(data) > 0 {
		c.log.Grew = info.ModTime()
	}
	return c.log, addLines(c.log, bytes.NewReader(data), time.Now())
}
