package report

import "time"

// StepState is the state of a step after it was checked or run.
type StepState string

// The states that a check can return.
const (
	StepDone    StepState = "done"
	StepPending StepState = "pending"
	// StepDrifted means that the step was done, but its result has changed since and can be repaired.
	StepDrifted StepState = "drifted"
	// StepConflict means that the step cannot continue without a decision by the user.
	StepConflict StepState = "conflict"
	// StepUnknown means that the step could not be checked.
	StepUnknown StepState = "unknown"
)

// The states that only a run can return. A step that needed no work stays StepDone.
const (
	StepRunning StepState = "running"
	StepApplied StepState = "applied"
	StepUndone  StepState = "undone"
	StepFailed  StepState = "failed"
	// StepStopped means that the step was cancelled by another step's failure or by an interrupt.
	StepStopped StepState = "stopped"
)

// Step is the outcome of checking or running one step.
type Step struct {
	ID      string    `json:"id"`
	Title   string    `json:"title"`
	State   StepState `json:"state"`
	Reasons []string  `json:"reasons,omitempty"`
	Seconds float64   `json:"seconds,omitempty"`
}

// Preview is a plan with what `up` would have to do for it.
type Preview struct {
	Plan
	// Release is the pinned release, or the requested one if none is pinned yet.
	Release  string    `json:"release"`
	Steps    []Step    `json:"steps"`
	Findings []Finding `json:"findings,omitempty"`
	// Unobserved lists what could not be checked, and why.
	Unobserved []string `json:"unobserved,omitempty"`
}

// Summary is the result of an operation that ran steps.
type Summary struct {
	Cluster string `json:"cluster"`
	// Changed is false when every step was done already.
	Changed    bool    `json:"changed"`
	Release    string  `json:"release,omitempty"`
	ConsoleURL string  `json:"consoleURL,omitempty"`
	Kubeconfig string  `json:"kubeconfig,omitempty"`
	Steps      []Step  `json:"steps"`
	Seconds    float64 `json:"seconds"`
	// ImageCache says that the nodes of a running cluster pull through the image cache.
	ImageCache bool `json:"imageCache,omitempty"`
	// StartBy is set by `stop` and `suspend`. The cluster must be started again before this time.
	StartBy time.Time `json:"startBy,omitzero"`
	// Unfinished is set by `stop` if the install has not finished. Such a cluster is started with `up`, not with `start`.
	Unfinished bool `json:"unfinished,omitempty"`
	// Suspended is set by `stop` and `suspend` if the next start resumes the nodes from their saved memory.
	Suspended bool `json:"suspended,omitempty"`
	// Next is the next step to run, if the user asked the operation to stop early.
	Next string `json:"next,omitempty"`
	// Manifests is the directory of the manifests, if they can still be edited at that point.
	Manifests string `json:"manifests,omitempty"`
}
