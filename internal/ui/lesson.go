package ui

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/upikit/upikit/internal/teach/export"
	"github.com/upikit/upikit/internal/text/shell"
	"github.com/upikit/upikit/report"
)

// script prints shell text without indenting or wrapping it, so that a whole lesson can be pasted.
func script(w io.Writer, text string) { fmt.Fprintln(w, indented(text, "")) }

func comment(w io.Writer, format string, args ...any) {
	script(w, shell.Comment(fmt.Sprintf(format, args...)))
}

// Syllabus prints every step and why it is needed.
func Syllabus(w io.Writer, lessons []report.Lesson) {
	for _, lesson := range lessons {
		Introduction(w, lesson)
	}
	Line(w, "")
	Advice(w, "Run `upikit explain STEP` to see the commands and files of a step.")
}

// Introduction prints a step's name and why the step is needed.
func Introduction(w io.Writer, lesson report.Lesson) {
	Line(w, "")
	Line(w, "%s: %s", lesson.Step, lesson.Title)
	script(w, strings.ReplaceAll("\n"+shell.Comment(lesson.Why), "\n#", "\n ")[1:])
}

// Explanation prints a whole lesson.
func Explanation(w io.Writer, lesson report.Lesson) {
	comment(w, "%s: %s", lesson.Step, lesson.Title)
	comment(w, "Finish the earlier steps first. Then run these commands as root, in a directory created by `upikit export --out`:")
	script(w, export.Prelude+"\n\n"+export.PasteableScript(lesson))
}

// Course prints what is missing from the student's current step. If withLesson is set, it prints the lesson first.
func Course(w io.Writer, course report.Course, withLesson bool) {
	if course.Lesson == nil {
		comment(w, "All %d steps are done, and cluster %s is up.", len(course.Steps), course.Cluster)
		Advice(Wrapped(w, "# "), "# Try `upikit oc -- get nodes` and `upikit credentials`.")
		return
	}
	if withLesson {
		number := slices.IndexFunc(course.Steps, func(s report.Step) bool { return s.ID == course.Lesson.Step }) + 1
		Line(w, "")
		comment(w, "Step %d of %d, %s: %s", number, len(course.Steps), course.Lesson.Step, course.Lesson.Title)
		comment(w, "Run these commands in another terminal, as root (`sudo -i`):")
		script(w, shell.Sprintf("cd %s\n", course.Directory)+export.Prelude+"\n\n"+export.PasteableScript(*course.Lesson))
		Line(w, "")
	}
	comment(w, "Step %s is not finished yet:", course.Lesson.Step)
	for _, missing := range course.Missing {
		Line(Wrapped(w, "#     "), "#   %s", missing)
	}
}

// Hints prints the hints of the current lesson.
func Hints(w io.Writer, course report.Course) {
	if course.Lesson != nil {
		for _, hint := range course.Lesson.Hints {
			comment(w, "Hint: %s", hint)
		}
	}
}
