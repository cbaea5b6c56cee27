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
		Use:   "explain [STEP]",
		Short: "Explain an install step and how to do it by hand",
		Long: `Explain why a step is needed, and show how to do it by hand in a new install of
this cluster. Without STEP, list all steps. In place of a step, you can name a
topic such as dns, load-balancer or csr.`,
		Example: `  # List the steps and why each one is needed
  upikit explain

  # Show the files and commands of the network step
  upikit explain network

  # Show the step that sets up DNS
  upikit explain dns`,
		Args: atMostOneArgument, ValidArgsFunction: firstArgument(cluster.StepIDs),
		RunE: a.action(func(ctx context.Context, args []string) error {
			id := ""
			if len(args) > 0 {
				id = args[0]
			}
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
		Use:   "export --out DIR",
		Short: "Write a script that installs the cluster without upikit",
		Example: `  # Write the script and its files to the directory by-hand
  upikit export --out by-hand`,
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			folder, err := cluster.Export(ctx, a.options, out, a.yes)
			return show(a, folder, err, ui.Export)
		}),
	}
	command.Flags().StringVar(&out, "out", "", "write the files to `DIR` (required)")
	_ = command.MarkFlagRequired("out")
	return command
}

func (a *app) learnCommand() *cobra.Command {
	var doStep, hint bool
	command := &cobra.Command{
		Use:   "learn",
		Short: "Install the cluster by hand, with a check after each step",
		Long: `Install the cluster by hand, one step at a time. upikit shows the next step, you
run its commands in another terminal, and upikit checks what is still missing.

Your progress is saved. Without a terminal, upikit checks once, prints the
lesson and exits.`,
		Example: `  # Start or continue the lessons
  sudo upikit learn

  # Let upikit do the next step for you
  sudo upikit learn --do`,
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			if a.interactive() {
				return a.learnInteractively(ctx, doStep)
			}
			course, err := cluster.Learn(ctx, a.options, doStep)
			return show(a, course, err, func(out io.Writer, course report.Course) {
				ui.Course(out, course, true)
				if hint {
					ui.Hints(out, course)
				}
			})
		}),
	}
	command.Flags().BoolVar(&doStep, "do", false, "let upikit do the next step")
	command.Flags().BoolVar(&hint, "hint", false, "also print the hints for the step")
	a.skipCheckFlag(command)
	return command
}

// learnInteractively checks the student's work each time they press Enter, until they finish or quit.
func (a *app) learnInteractively(ctx context.Context, doStep bool) error {
	const prompt = "Press Enter to check, or (h)int, (s)how again, (d)o it for me, (q)uit:"
	var warnings warningFilter
	shown := ""
	for {
		a.progress.Close()
		a.progress = ui.PlainProgress(ui.Wrapped(os.Stderr, "     "))
		a.options.Events = warnings.nextCheck(a.showEvent)
		course, err := cluster.Learn(ctx, a.options, doStep)
		if err != nil {
			return err
		}
		ui.Course(a.forPerson(os.Stdout), course, course.Lesson == nil || course.Lesson.Step != shown)
		if course.Lesson == nil {
			return nil
		}
		shown = course.Lesson.Step
		// The warnings about the files have been shown.
		a.options.Quiet = true
		// The state now has the paths of the files, and a copy of any file that was read from a pipe.
		a.options.Cluster = course.Cluster
		a.options.File = ""
		a.options.Lab = ""
		for asking := true; asking; {
			switch answer, ok := ui.Ask(ctx, os.Stdin, os.Stderr, prompt); {
			case !ok || answer == "q":
				ui.Advice(ui.Wrapped(a.forPerson(os.Stdout), ""), "Your progress is saved. Run `upikit learn` to continue.")
				return nil
			case answer == "h":
				ui.Hints(os.Stdout, course)
			case answer == "s":
				ui.Course(a.forPerson(os.Stdout), course, true)
			default:
				doStep = answer == "d"
				asking = false
			}
		}
	}
}

// pause introduces a step for `up --step`, and asks whether to run it.
func (a *app) pause(ctx context.Context, lesson report.Lesson) (proceed bool) {
	ui.Introduction(os.Stderr, lesson)
	for {
		answer, ok := ui.Ask(ctx, os.Stdin, os.Stderr, "Press Enter to run this step, or (e)xplain how to do it by hand, (q)uit:")
		if answer != "e" {
			return ok && answer != "q"
		}
		ui.Explanation(os.Stderr, lesson)
	}
}

// plainProgress switches to plain progress lines, because the live panel would overwrite the prompts.
func (a *app) plainProgress() {
	a.progress.Close()
	a.progress = ui.PlainProgress(os.Stderr)
	a.options.Events = a.showEvent
}
