package report

import "time"

// EventType says which field of an Event is set.
type EventType string

// The types of event.
const (
	// EventStep: a step began or ended.
	EventStep EventType = "step"
	// EventNote: Message says what the step StepID, if any, has done.
	EventNote EventType = "note"
	// EventWaiting: Message says what the step StepID is waiting for.
	EventWaiting EventType = "waiting"
	// EventTransfer: a download or an upload has come further.
	EventTransfer EventType = "transfer"
	// EventFinding: something is wrong or worth knowing.
	EventFinding EventType = "finding"
	// EventCleared: the Finding, which was reported earlier, is no longer seen.
	EventCleared EventType = "cleared"
	// EventStatus: a node's stage or the operators' count changed.
	EventStatus EventType = "status"
)

// Event is one piece of progress from a long command. It never holds a secret.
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
