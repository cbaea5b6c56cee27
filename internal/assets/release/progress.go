package release

import "time"

// Progress is the progress of one file. Total is 0 while it is unknown.
type Progress struct {
	Name        string
	Done, Total int64
	// Finished is set once, when the file has passed its checks.
	Finished bool
}

// progressMeter counts the bytes written to it, and reports the count at most ten times a second.
type progressMeter struct {
	report   func(Progress)
	progress Progress
	last     time.Time
}

func (s *Store) newProgressMeter(name string) *progressMeter {
	return &progressMeter{progress: Progress{Name: name}, report: func(p Progress) {
		if s.Progress != nil {
			s.Progress(p)
		}
	}}
}

func (m *progressMeter) Write(p []byte) (int, error) {
	m.progress.Done += int64(len(p))
	if time.Since(m.last) >= 100*time.Millisecond {
		m.last = time.Now()
		m.report(m.progress)
	}
	return len(p), nil
}

func (m *progressMeter) setTotal(total int64) {
	m.progress.Total = total
	m.report(m.progress)
}

func (m *progressMeter) finish() {
	m.progress.Total = m.progress.Done
	m.progress.Finished = true
	m.report(m.progress)
}
