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

// script prints text that stays valid shell, so that all of a lesson can be pasted.
func script(w io.Writer, text string) { fmt.Fprintln(w, indented(text, "")) }

func comment(w io.Writer, format string, args ...any) {
	script(w, shell.Comment(fmt.Sprintf(format, args...)))
}

// Syllabus prints every step with its reason.
func Syllabus(w io.Writer, lessons []report.Lesson) {
	for _, lesson := range lessons {
		Introduction(w, lesson)
	}
	Line(w, "")
	Advice(w, "`upikit explain STEP` gives a step's commands and files.")
}

// Introduction prints a step's name and reason.
func Introduction(w io.Writer, lesson report.Lesson) {
	Line(w, "")
	Line(w, "%s: %s", lesson.Step, lesson.Title)
	script(w, strings.ReplaceAll("\n"+shell.Comment(lesson.Why), "\n#", "\n ")[1:])
}

// Explanation prints a whole lesson.
func Explanation(w io.Writer, lesson report.Lesson) {
	comment(w, "%s: %s", lesson.Step, lesson.Title)
	comment(w, "As root, in a directory that `upikit export --out` has written, and after the steps before this one:")
	script(w, export.Prelude+"\n\n"+export.Paste(lesson))
}

// Course prints where a student stands and what is missing, with or without the lesson.
func Course(w io.Writer, course report.Course, withLesson bool) {
	if course.Lesson == nil {
		comment(w, "All %d steps are done, and cluster %s is up.", len(course.Steps), course.Cluster)
		Advice(w, "# Try `upikit oc -- get nodes` and `upikit credentials`.")
		return
	}
	if withLesson {
		place := slices.IndexFunc(course.Steps, func(s report.Step) bool { return s.ID == course.Lesson.Step }) + 1
		Line(w, "")
		comment(w, "Step %d of %d, %s: %s", place, len(course.Steps), course.Lesson.Step, course.Lesson.Title)
		comment(w, "In another terminal, as root (`sudo -i`):")
		script(w, shell.Sprintf("cd %s\n", course.Directory)+export.Prelude+"\n\n"+export.Paste(*course.Lesson))
		Line(w, "")
	}
	comment(w, "Still missing from %s:", course.Lesson.Step)
	for _, missing := range course.Missing {
		Line(w, "#   %s", missing)
	}
}

// Hints prints those of the current lesson.
func Hints(w io.Writer, course report.Course) {
	if course.Lesson != nil {
		for _, hint := range course.Lesson.Hints {
			comment(w, "Hint: %s", hint)
		}
	}
}
