package release

import "time"

// Progress is how far one file has come. Total is 0 while it is unknown.
type Progress struct {
	Name        string
	Done, Total int64
	// Finished is set once, when the file has passed its checks.
	Finished bool
}

// meter counts the bytes written to it, and reports ten times a second at most.
type meter struct {
	report   func(Progress)
	progress Progress
	last     time.Time
}

func (s *Store) newMeter(name string) *meter {
	return &meter{progress: Progress{Name: name}, report: func(p Progress) {
		if s.Progress != nil {
			s.Progress(p)
		}
	}}
}

func (m *meter) Write(p []byte) (int, error) {
	m.progress.Done += int64(len(p))
	if time.Since(m.last) >= 100*time.Millisecond {
		m.last = time.Now()
		m.report(m.progress)
	}
	return len(p), nil
}

func (m *meter) expect(total int64) {
	m.progress.Total = total
	m.report(m.progress)
}

func (m *meter) finish() {
	m.progress.Total, m.progress.Finished = m.progress.Done, true
	m.report(m.progress)
}
