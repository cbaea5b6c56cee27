package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/text/suggest"
	"github.com/upikit/upikit/internal/ui"
	"github.com/upikit/upikit/internal/version"
	"github.com/upikit/upikit/report"
)

// app holds the flags that the commands share.
type app struct {
	options  cluster.Options
	output   string
	yes      bool
	timeout  time.Duration
	workers  int
	progress *ui.Progress
	shell    suggest.Shell
	// started tells a command's own failure from a fault in how it was typed.
	started bool
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "upikit",
		Short: "Install OKD on libvirt from an install-config.yaml",
		Long: "upikit takes an install-config.yaml to a running OKD cluster on libvirt by the user-provisioned flow.\n" +
			"Start with `upikit init`, then `sudo upikit up`.",
		SilenceErrors: true, SilenceUsage: true, Version: version.Current().String(),
	}
	root.SetVersionTemplate("{{.Version}}\n")
	flags := root.PersistentFlags()
	flags.StringVarP(&a.options.File, "file", "f", "", "the install-config (default ./install-config.yaml)")
	flags.StringVar(&a.options.Lab, "lab", "", "the lab file (default lab.yaml beside the install-config)")
	flags.StringVar(&a.options.Cluster, "cluster", "", "the cluster's name (default the install-config's, or the only one)")
	flags.StringVar(&a.options.StateDir, "state-dir", cmp.Or(os.Getenv("UPIKIT_STATE_DIR"), cluster.DefaultStateDir), "where clusters are recorded ($UPIKIT_STATE_DIR)")
	flags.StringVar(&a.options.CacheDir, "cache-dir", os.Getenv("UPIKIT_CACHE_DIR"), "where downloads are kept ($UPIKIT_CACHE_DIR; default /var/cache/upikit, or ~/.cache/upikit without root)")
	flags.StringVarP(&a.output, "output", "o", "text", "text or json")
	flags.BoolVarP(&a.yes, "yes", "y", false, "consent without being asked")
	flags.DurationVar(&a.timeout, "timeout", 0, "a limit for the whole command, such as 90m, in place of each wait's own")
	flags.StringVar(&a.options.Installer, "installer", "", "an openshift-install to use instead of downloading one")
	flags.StringVar(&a.options.Release, "release", "", "stable, an OKD tag or ocp:VERSION, instead of lab.yaml's")
	flags.IntVar(&a.workers, "workers", 0, "the number of workers, instead of the files'")

	completeFlag(root, "cluster", a.clusterNames)
	completeFlag(root, "output", fixed("text", "json"))

	const aboutGroup = "About upikit"
	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("The whole job", a.initCommand(), a.validateCommand(), a.planCommand(), a.upCommand(), a.statusCommand(), a.listCommand(), a.destroyCommand())
	group("One stage alone, for any hypervisor", a.renderCommand(), a.serveCommand(), a.waitCommand(), a.csrCommand())
	group("Getting in", a.kubeconfigCommand(), a.credentialsCommand(), a.ocCommand(), a.sshCommand(), a.consoleCommand(), a.logsCommand())
	group("When it goes wrong", a.doctorCommand(), a.verifyCommand(), a.whyCommand(), a.gatherCommand(), a.adoptCommand())
	group("Teaching", a.explainCommand(), a.learnCommand(), a.exportCommand())
	group("Living with it", a.stopCommand(), a.startCommand(), a.rebuildCommand(), a.nodeCommand(), a.snapshotCommand(), a.cacheCommand(), a.hostEventCommand())
	group(aboutGroup, a.versionCommand(), a.schemaCommand(), a.manCommand())
	root.SetHelpCommandGroupID(aboutGroup)
	root.SetCompletionCommandGroupID(aboutGroup)
	offerNoFiles(root)
	return root
}

func (a *app) asJSON() bool { return a.output == "json" }

// action checks the shared flags, and runs do under the time limit with progress on stderr.
func (a *app) action(do func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		switch {
		case a.output != "text" && !a.asJSON():
			return fmt.Errorf("--output is text or json, not %q", a.output)
		case a.timeout < 0:
			return errors.New("--timeout cannot be negative")
		case a.workers < 0:
			return errors.New("--workers cannot be negative")
		case command.Flags().Changed("workers"):
			a.options.Workers = &a.workers
		}
		a.started = true
		a.shell = shellFor(command)
		ctx := command.Context()
		if a.timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, a.timeout)
			defer cancel()
		}
		a.progress = ui.NewProgress(os.Stderr, a.asJSON())
		defer func() { a.progress.Close() }()
		a.options.Events = a.showEvent
		a.options.Consent = func(question string) error { return a.confirm(ctx, question) }
		err := do(ctx, args)
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return fmt.Errorf("the --timeout of %s ran out: %w", a.timeout, err)
		}
		return err
	}
}

// show prints a command's result on stdout, once its progress is off the screen.
func show[T any](a *app, result T, err error, asText func(io.Writer, T)) error {
	a.progress.Close()
	if err != nil {
		return err
	}
	if a.asJSON() {
		return ui.JSON(os.Stdout, result)
	}
	asText(a.forPerson(os.Stdout), result)
	return nil
}

// written is the result of a command that writes files.
type written struct {
	Files []string `json:"files"`
}

func (w written) print(out io.Writer) {
	for _, file := range w.Files {
		ui.Line(out, "Wrote %s", file)
	}
}

// confirm asks a question on the terminal. Without one, only --yes consents.
func (a *app) confirm(ctx context.Context, question string) error {
	if a.yes {
		return nil
	}
	if !a.interactive() {
		return report.Errorf(report.KindUsage, "there is no terminal to ask: %s", question).WithRemedy("Add --yes to consent.")
	}
	if !ui.Confirm(ctx, os.Stdin, os.Stderr, question) {
		return report.Errorf(report.KindInterrupted, "nothing was changed")
	}
	return nil
}

func (a *app) interactive() bool {
	return ui.IsTerminal(os.Stdin) && ui.IsTerminal(os.Stderr) && !a.asJSON()
}
