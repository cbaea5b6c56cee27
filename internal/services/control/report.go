package control

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/upikit/upikit/report"
)

const (
	reportVersion = 1
	progressName  = "progress.json"
	sightName     = "sight.json"
)

// Report is what the holder of the cluster's lock has told the status page, with no secret in it.
// Each part has its own time, since a command may run steps without looking at the cluster.
// A part that was never written is zero.
type Report struct {
	Progress Progress
	Sight    Sight
}

// Progress is how far the steps have come.
type Progress struct {
	Written time.Time `json:"written"`
	Command string    `json:"command"`
	// Ended is false while the command runs, and stays so if it is killed.
	Ended      bool        `json:"ended"`
	Generation int         `json:"generation"`
	Steps      []TimedStep `json:"steps"`
}

// TimedStep is a step as it last ran.
type TimedStep struct {
	ID      string           `json:"id"`
	Title   string           `json:"title"`
	State   report.StepState `json:"state"`
	Started time.Time        `json:"started,omitzero"`
	Seconds float64          `json:"seconds,omitempty"`
	// Detail is what the step is doing or waiting for.
	Detail string `json:"detail,omitempty"`
}

// Sight is one look at the cluster, and what was found wrong with it.
type Sight struct {
	Taken    time.Time        `json:"taken"`
	Status   report.Status    `json:"status"`
	Findings []report.Finding `json:"findings"`
}

type storedPart[T Progress | Sight] struct {
	Version int `json:"version"`
	Part    T   `json:"report"`
}

var errNewerReport = errors.New("a newer upikit wrote it")

// WriteProgress replaces the progress. It makes no directory: without one, the error wraps fs.ErrNotExist.
func (d Dir) WriteProgress(progress Progress) error { return writePart(d, progressName, progress) }

// WriteSight does the same for the sight.
func (d Dir) WriteSight(sight Sight) error { return writePart(d, sightName, sight) }

// Report reads what is stored. After an error, a part that could be read is still there.
func (d Dir) Report() (Report, error) { return readReport(os.DirFS(d.path(sharedName))) }

func readReport(shared fs.FS) (Report, error) {
	progress, progressErr := readPart[Progress](shared, progressName)
	sight, sightErr := readPart[Sight](shared, sightName)
	return Report{progress, sight}, errors.Join(progressErr, sightErr)
}

func readPart[T Progress | Sight](shared fs.FS, name string) (none T, _ error) {
	data, err := fs.ReadFile(shared, name)
	if errors.Is(err, fs.ErrNotExist) {
		return none, nil
	}
	var stored storedPart[T]
	if err == nil {
		// A field of another type does not keep the version from being read.
		err = json.Unmarshal(data, &stored)
	}
	switch {
	case stored.Version > reportVersion:
		return none, fmt.Errorf("%s has format %d: %w", name, stored.Version, errNewerReport)
	case err != nil:
		return none, fmt.Errorf("read %s: %w", name, err)
	}
	return stored.Part, nil
}

// writePart does not sync: it runs every second, often on etcd's disk, and the next one mends a loss.
func writePart[T Progress | Sight](d Dir, name string, part T) error {
	if _, err := readPart[T](os.DirFS(d.path(sharedName)), name); errors.Is(err, errNewerReport) {
		return err
	}
	data, err := json.Marshal(storedPart[T]{reportVersion, part})
	if err != nil {
		return err
	}
	next := d.path(sharedName, name+".new")
	if err := os.WriteFile(next, data, 0o600); err != nil {
		return err
	}
	if err := os.Chmod(next, 0o644); err != nil {
		return err
	}
	return os.Rename(next, d.path(sharedName, name))
}
