// Acceptance tests the whole lifecycle of a new cluster with an installed upikit, and writes
// a report of versions and times that is safe to publish. `make test-okd` runs it on real OKD.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/upikit/upikit/installconfig"
	"github.com/upikit/upikit/internal/host"
	"github.com/upikit/upikit/report"
)

func main() {
	program := flag.String("upikit", "upikit", "the upikit binary to test")
	lab := flag.String("lab", ".", "the directory that contains install-config.yaml and, optionally, lab.yaml")
	out := flag.String("report", "okd-report.md", "the file to write the report to")
	logs := flag.String("logs", "okd-logs", "the directory for the nodes' consoles and journals")
	to := flag.String("upgrade-to", "", "also upgrade the cluster to this release, and go back")
	gates := flag.String("acknowledge", "", "the admin gates that the upgrade may acknowledge, separated by spaces")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(report.KindUsage.ExitCode())
	}
	upgrade := upgradeOptions{*to, strings.Fields(*gates)}
	if err := runAcceptance(*program, filepath.Join(*lab, "install-config.yaml"), *out, *logs, upgrade); err != nil {
		fmt.Fprintln(os.Stderr, "acceptance:", err)
		os.Exit(1)
	}
}

func runAcceptance(program, file, out, logs string, upgrade upgradeOptions) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	config, findings := installconfig.Load(file)
	if report.HasErrors(findings) {
		return fmt.Errorf("%s", formatFindings(findings))
	}
	t := &trial{
		upikit:  binary{path: program, file: file, progress: os.Stderr}.run,
		cluster: config.Name,
		logs:    logs,
		upgrade: upgrade,
		secrets: config.Secrets(),
		save:    func(text string) error { return host.InvokingUser().WriteFile(out, []byte(text), 0o644) },
	}
	if err := t.requireNewCluster(ctx); err != nil {
		return err
	}
	if err := host.InvokingUser().MakeDir(logs); err != nil {
		return err
	}
	if err := t.run(ctx); err != nil {
		return fmt.Errorf("%w\nThe report is in %s. Everything that was created is kept for `upikit gather`. "+
			"To delete it, run `sudo upikit destroy --cluster %s`", err, out, t.cluster)
	}
	fmt.Printf("Passed. The report is in %s, and the nodes' logs are in %s.\n", out, logs)
	return nil
}
