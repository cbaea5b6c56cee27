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

// consoleLimit is the maximum size of one read. A full CoreOS boot prints about a fifth of that.
const consoleLimit = 1 << 20

// console follows a serial log. libvirt keeps the same log when a domain restarts.
type console struct {
	path    string
	node    report.Node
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
		planned, _ := record.Plan.Node(node)
		o.consoles[node] = &console{path: vm.SerialLog(record.Names().Domain(node)), node: planned}
	}
	return o.consoles[node].read(record.Generation.Boots[node], powered)
}

// FatalOnConsole returns the fatal faults that a running node has printed since it was last started.
// It returns nothing if the console cannot be read.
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

// read adds the new lines to the log. It discards the lines from before the node was last started or was last seen powered off.
func (c *console) read(boot state.Boot, powered bool) (*diagnose.Log, error) {
	started := boot.At
	if c.log == nil || !started.Equal(c.started) {
		c.log = c.newLog()
		c.started = started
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
		c.offset = 0 // The log was rotated.
	}
	// The offset is of no use in a log that was rotated since the resume, which is usually shorter.
	if c.file == nil && boot.ConsoleOffset <= info.Size() {
		c.offset = boot.ConsoleOffset
	}
	c.file = info
	if !powered || info.ModTime().Before(started) {
		c.log = c.newLog()
		c.offset = info.Size()
	}
	c.offset = max(c.offset, info.Size()-consoleLimit)
	data, err := io.ReadAll(io.NewSectionReader(file, c.offset, info.Size()-c.offset))
	if err != nil {
		return nil, err
	}
	// Leave an incomplete last line for the next read.
	data = data[:bytes.LastIndexAny(data, "\r\n")+1]
	c.offset += int64(len(data))
	if len(data) > 0 {
		c.log.Grew = info.ModTime()
	}
	return c.log, addLines(c.log, bytes.NewReader(data), time.Now())
}

func (c *console) newLog() *diagnose.Log {
	log := diagnose.NewLog(c.node.Role)
	if c.node.InPlace() {
		// The kernel prints its arguments, which show whether a boot is that of the live system.
		log.ExpectInPlace(false)
	}
	return log
}
