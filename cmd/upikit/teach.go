package main

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/ui"
	"github.com/upikit/upikit/report"
)

func (a *app) explainCommand() *cobra.Command {
	type result struct {
		Lessons []report.Lesson `json:"lessons"`
	}
	return &cobra.Command{
		Use: "explain [STEP]", Short: "Say why a step exists, and how to do it by hand in a fresh install of this cluster",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: firstArgument(cluster.StepIDs),
		RunE: a.action(func(ctx context.Context, args []string) error {
			id := append(args, "")[0]
			lessons, err := cluster.Explain(ctx, a.options, id)
			return show(a, result{lessons}, err, func(out io.Writer, r result) {
				if id == "" {
					ui.Syllabus(out, r.Lessons)
				} else {
					ui.Explanation(out, r.Lessons[0])
				}
			})
		}),
	}
}

func (a *app) exportCommand() *cobra.Command {
	var out string
	command := &cobra.Command{
		Use: "export --out DIR", Short: "Write a folder with a script that installs this cluster without upikit", Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			folder, err := cluster.Export(ctx, a.options, out, a.yes)
			return show(a, folder, err, ui.Export)
		}),
	}
	command.Flags().StringVar(&out, "out", "", "the directory to write into")
	_ = command.MarkFlagRequired("out")
	return command
}

func (a *app) learnCommand() *cobra.Command {
	var help, hint bool
	command := &cobra.Command{
		Use: "learn", Short: "Install the cluster by hand, a step at a time, and have each checked", Args: cobra.NoArgs,
		Long: "Show the next step, for you to do in another terminal, and check the real world for what is missing.\n" +
			"It keeps your place. Without a terminal it checks once, prints the lesson and ends.",
		RunE: a.action(func(ctx context.Context, _ []string) error {
			if a.interactive() {
				return a.tutor(ctx, help)
			}
			course, err := cluster.Learn(ctx, a.options, help)
			return show(a, course, err, func(out io.Writer, course report.Course) {
				ui.Course(out, course, true)
				if hint {
					ui.Hints(out, course)
				}
			})
		}),
	}
	command.Flags().BoolVar(&help, "do", false, "do the next step for me")
	command.Flags().BoolVar(&hint, "hint", false, "add the step's hints")
	a.skipCheckFlag(command)
	return command
}

// tutor checks each time the student asks, until they finish or leave.
func (a *app) tutor(ctx context.Context, help bool) error {
	for shown := ""; ; {
		a.plainProgress()
		course, err := cluster.Learn(ctx, a.options, help)
		if err != nil {
			return err
		}
		ui.Course(a.forPerson(os.Stdout), course, course.Lesson == nil || course.Lesson.Step != shown)
		if course.Lesson == nil {
			return nil
		}
		shown = course.Lesson.Step
		// The files' warnings have been given.
		a.options.Quiet = true
		// The record now says where the files are, and has a copy of any that came through a pipe.
		a.options.Cluster = course.Cluster
		a.options.File = ""
		a.options.Lab = ""
		for asking := true; asking; {
			switch answer, ok := ui.Ask(ctx, os.Stdin, os.Stderr, "Enter checks your work; or (h)int, (s)how again, (d)o it for me, (q)uit:"); {
			case !ok || answer == "q":
				ui.Advice(a.forPerson(os.Stdout), "`upikit learn` goes on from here.")
				return nil
			case answer == "h":
				ui.Hints(os.Stdout, course)
			case answer == "s":
				ui.Course(a.forPerson(os.Stdout), course, true)
			default:
				help, asking = answer == "d", false
			}
		}
	}
}

// pause is what `up --step` does before each step.
func (a *app) pause(ctx context.Context, lesson report.Lesson) (goOn bool) {
	ui.Introduction(os.Stderr, lesson)
	for {
		answer, ok := ui.Ask(ctx, os.Stdin, os.Stderr, "Enter does it; or (e)xplain how by hand, (q)uit:")
		if answer != "e" {
			return ok && answer != "q"
		}
		ui.Explanation(os.Stderr, lesson)
	}
}

// plainProgress leaves the screen to the questions.
func (a *app) plainProgress() {
	a.progress.Close()
	a.progress = ui.PlainProgress(os.Stderr)
	a.options.Events = a.showEvent
}
