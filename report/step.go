package report

import "time"

// StepState is how a step stands: what its check found, or what a run made of it.
type StepState string

// What a check can find.
const (
	StepDone    StepState = "done"
	StepPending StepState = "pending"
	// StepDrifted was done once, has changed since, and can be repaired.
	StepDrifted StepState = "drifted"
	// StepConflict cannot go on without a person's decision.
	StepConflict StepState = "conflict"
	// StepUnknown could not be looked at.
	StepUnknown StepState = "unknown"
)

// What a run adds. A step that needed no work stays StepDone.
const (
	StepRunning StepState = "running"
	StepApplied StepState = "applied"
	StepUndone  StepState = "undone"
	StepFailed  StepState = "failed"
	// StepStopped was cut short by another step's failure or by an interrupt.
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
	// Release is the pinned release, or else the one asked for.
	Release  string    `json:"release"`
	Steps    []Step    `json:"steps"`
	Findings []Finding `json:"findings,omitempty"`
	// Unobserved says what could not be looked at, and why.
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
	// StartBy is set by a stop: until then the cluster can stay off.
	StartBy time.Time `json:"startBy,omitzero"`
	// Unfinished is set by a stop of a cluster whose install has not finished. `up` starts such a cluster, and `start` does not.
	Unfinished bool `json:"unfinished,omitempty"`
	// Next is the step before which the operation stopped, as it was asked to.
	Next string `json:"next,omitempty"`
	// Manifests is the directory whose files can still be edited then.
	Manifests string `json:"manifests,omitempty"`
}
