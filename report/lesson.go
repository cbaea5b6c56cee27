package report

// Lesson says why a step exists and how to do it by hand for one cluster. It contains no secrets.
type Lesson struct {
	Step    string   `json:"step"`
	Title   string   `json:"title"`
	Why     string   `json:"why"`
	Actions []Action `json:"actions,omitempty"`
	Hints   []string `json:"hints,omitempty"`
	// Undo lists the commands that revert the step.
	Undo []string `json:"undo,omitempty"`
}

// Action is one part of a lesson: files to write, and then bash commands to run as root.
type Action struct {
	Purpose  string   `json:"purpose"`
	Files    []File   `json:"files,omitempty"`
	Commands []string `json:"commands,omitempty"`
}

// File is a text file in the lessons' working directory.
type File struct {
	Name    string `json:"name"`
	Content string `json:"content"`
}

// Course is a student's progress through the lessons.
type Course struct {
	Cluster string `json:"cluster"`
	// Directory is where the lessons' commands are run.
	Directory string `json:"directory"`
	// Steps lists every step. Each is either done or pending.
	Steps []Step `json:"steps"`
	// Lesson is the lesson of the first pending step. It is nil when all steps are done.
	Lesson *Lesson `json:"lesson,omitempty"`
	// Missing lists what the student must still do to finish that step.
	Missing []string `json:"missing,omitempty"`
}
