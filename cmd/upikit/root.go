package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/upikit/upikit/internal/assets/release"
	"github.com/upikit/upikit/internal/cluster"
	"github.com/upikit/upikit/internal/text/suggest"
	"github.com/upikit/upikit/internal/ui"
	"github.com/upikit/upikit/internal/version"
	"github.com/upikit/upikit/report"
)

// app contains the flags that the commands share.
type app struct {
	options  cluster.Options
	output   string
	yes      bool
	timeout  time.Duration
	workers  int
	progress *ui.Progress
	shell    suggest.Shell
	// started is set once the command line has been accepted. Any error before that is a usage error.
	started bool
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "upikit",
		Short: "Install OKD on libvirt from an install-config.yaml",
		Long: `upikit installs an OKD cluster on libvirt from an install-config.yaml, using
user-provisioned infrastructure (UPI).`,
		Example: `  # Create the configuration files, preview the cluster, and install it
  upikit init --size auto
  upikit plan
  sudo upikit up`,
		Version:       version.Current().String(),
		SilenceErrors: true,
		SilenceUsage:  true,
		// usageError suggests commands instead.
		DisableSuggestions: true,
	}
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", ".FlagUsagesWrapped 80 "))
	flags := root.PersistentFlags()
	flags.StringVarP(&a.options.File, "file", "f", "", "read the install config from `FILE` (default ./install-config.yaml)")
	flags.StringVar(&a.options.Lab, "lab", "", "read the lab settings from `FILE` (default lab.yaml next to the install config)")
	flags.StringVar(&a.options.Cluster, "cluster", "", "use the cluster named `NAME` (default the name in the install config, or the only cluster)")
	flags.StringVar(&a.options.StateDir, "state-dir", cmp.Or(os.Getenv("UPIKIT_STATE_DIR"), cluster.DefaultStateDir),
		"store the state of clusters in `DIR` (env $UPIKIT_STATE_DIR)")
	flags.StringVar(&a.options.CacheDir, "cache-dir", os.Getenv("UPIKIT_CACHE_DIR"),
		"store downloads in `DIR` (env $UPIKIT_CACHE_DIR; default /var/cache/upikit, or ~/.cache/upikit without root)")
	flags.StringVarP(&a.output, "output", "o", "text", "output `FORMAT`: text or json")
	flags.BoolVarP(&a.yes, "yes", "y", false, "answer yes to all confirmation prompts")
	flags.DurationVar(&a.timeout, "timeout", 0, "time limit for the whole command, such as 90m; replaces the default limit of each wait")
	flags.StringVar(&a.options.Installer, "installer", "", "use the openshift-install binary `FILE` instead of downloading one")
	flags.StringVar(&a.options.Release, "release", "",
		"use `RELEASE` instead of the one in lab.yaml: stable, a version such as "+release.ExampleSeries+", an OKD tag such as "+release.Example+
			", or an OCP version such as "+release.ExampleOCP)
	flags.IntVar(&a.workers, "workers", 0, "number of workers; overrides the configuration files")

	completeFlag(root, "cluster", a.clusterNames)
	completeFlag(root, "release", releaseNames(a))
	completeFlag(root, "output", fixed("text", "json"))

	const aboutGroup = "Other commands"
	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Basic commands", a.initCommand(), a.validateCommand(), a.planCommand(), releasesCommand(a), a.upCommand(), a.statusCommand(), a.listCommand(), a.destroyCommand())
	group("Commands for machines that you create yourself", a.renderCommand(), a.serveCommand(), a.waitCommand(), a.csrCommand())
	group("Access commands", a.kubeconfigCommand(), a.credentialsCommand(), trustCommand(a),
		a.ocCommand(), a.sshCommand(), a.consoleCommand(), a.logsCommand())
	group("Troubleshooting commands", a.doctorCommand(), a.verifyCommand(), a.whyCommand(), a.gatherCommand(), a.adoptCommand())
	group("Learning commands", a.explainCommand(), a.learnCommand(), drillCommands{a}.root(), a.exportCommand())
	group("Cluster management commands",
		a.stopCommand(), suspendCommand(a), withColdFlag(a, a.startCommand()), a.rebuildCommand(), upgradeCommand(a),
		a.nodeCommand(), a.snapshotCommand(), a.cacheCommand(), a.hostEventCommand())
	group(aboutGroup, a.versionCommand(), a.schemaCommand(), a.manCommand())
	root.SetHelpCommandGroupID(aboutGroup)
	root.SetCompletionCommandGroupID(aboutGroup)
	disableFileCompletion(root)
	return root
}

// addBuiltinCommands adds cobra's help and completion commands, and gives them examples.
func addBuiltinCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for path, example := range map[string]string{
		"help":                  "upikit help snapshot create",
		"completion":            "source <(upikit completion bash)",
		"completion bash":       "source <(upikit completion bash)",
		"completion zsh":        "source <(upikit completion zsh)",
		"completion fish":       "upikit completion fish | source",
		"completion powershell": "upikit completion powershell | Out-String | Invoke-Expression",
	} {
		if command, _, err := root.Find(strings.Fields(path)); err == nil {
			command.Example = "  " + example
		}
	}
	if help, _, err := root.Find([]string{"help"}); err == nil {
		suggestHelpTopics(help)
	}
}

func (a *app) asJSON() bool { return a.output == "json" }

// action checks the shared flags, and runs do under the time limit with progress on stderr.
func (a *app) action(do func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		switch {
		case a.output != "text" && !a.asJSON():
			return fmt.Errorf("--output must be text or json, not %q", a.output)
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
			return fmt.Errorf("timed out after %s (--timeout): %w", a.timeout, err)
		}
		return err
	}
}

// show prints a command's result on stdout, after it has erased the progress display.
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

// confirm asks a question on the terminal. Without a terminal, it fails unless --yes is set.
func (a *app) confirm(ctx context.Context, question string) error {
	if a.yes {
		return nil
	}
	if !a.interactive() {
		return report.Errorf(report.KindUsage, "confirmation required: %s", question).WithRemedy("Run the command again with --yes, or run it in a terminal.")
	}
	if !ui.Confirm(ctx, os.Stdin, os.Stderr, question) {
		return report.Errorf(report.KindInterrupted, "cancelled; nothing was changed")
	}
	return nil
}

func (a *app) interactive() bool {
	return ui.IsTerminal(os.Stdin) && ui.IsTerminal(os.Stderr) && !a.asJSON()
}
