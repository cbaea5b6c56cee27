package report

import "time"

// EventType says which field of an Event is set.
type EventType string

// The types of event.
const (
	// EventStep reports that a step started or ended.
	EventStep EventType = "step"
	// EventNote reports in Message what was done. StepID is the step that did it, if any.
	EventNote EventType = "note"
	// EventWaiting reports in Message what the step StepID is waiting for.
	EventWaiting EventType = "waiting"
	// EventTransfer reports the progress of a download or an upload.
	EventTransfer EventType = "transfer"
	// EventFinding reports a problem or other useful information.
	EventFinding EventType = "finding"
	// EventCleared reports that an earlier Finding is resolved.
	EventCleared EventType = "cleared"
	// EventStatus reports that a node's stage or the count of settled operators changed.
	EventStatus EventType = "status"
)

// Event is a progress update from a long-running command. It never contains a secret.
type Event struct {
	Time     time.Time `json:"time"`
	Type     EventType `json:"type"`
	StepID   string    `json:"stepID,omitempty"`
	Message  string    `json:"message,omitempty"`
	Step     *Step     `json:"step,omitempty"`
	Transfer *Transfer `json:"transfer,omitempty"`
	Finding  *Finding  `json:"finding,omitempty"`
	Status   *Status   `json:"status,omitempty"`
}

// Transfer is the progress of a download or an upload, in bytes.
type Transfer struct {
	Name string `json:"name"`
	Done int64  `json:"done"`
	// Total is 0 or less when it is not known.
	Total    int64 `json:"total"`
	Finished bool  `json:"finished"`
}
